import re
import tomllib
from importlib.metadata import metadata, requires
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def installed_with(lines, extras=("",)):
    for needed in map(Requirement, lines or []):
        if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in extras):
            yield needed.name
            yield from installed_with(requires(needed.name), ["", *needed.extras])


def under_the_gpl(lines):
    def terms(name):
        found = metadata(name)
        # A longer License field is the text itself, which may quote the terms of a compiler's runtime.
        stated = [found.get("License-Expression", ""), found.get("License", "")[:60]]
        return " ".join([*stated, *found.get_all("Classifier", [])])

    return {name for name in set(installed_with(lines)) if "GPL" in terms(name)}


def test_only_an_extra_brings_in_the_gpl():
    assert not under_the_gpl(SETTINGS["project"]["dependencies"])
    assert "scikit-survival" in under_the_gpl(SETTINGS["project"]["optional-dependencies"]["rivals"])


def test_the_wheels_description_links_to_no_local_file():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    for step in SETTINGS["tool"]["hatch"]["metadata"]["hooks"]["fancy-pypi-readme"]["substitutions"]:
        text = re.sub(step["pattern"], step["replacement"], text)
    assert "(`docs/api.md`)" in text
    assert not re.findall(r"\]\((?!https?:)|(?:src|href)=", text)
