"""The manual's examples run, its links lead somewhere, and its reference covers the whole API."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import yaml

import pymc_coxmrf as cm

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
SITE = yaml.safe_load((ROOT / "mkdocs.yml").read_text(encoding="utf-8"))
REFERENCE = re.findall(r"^::: (.*)", PAGES["api.md"].read_text(encoding="utf-8"), re.MULTILINE)
HIDDEN = [rule[1:] for rule in SITE["plugins"][1]["mkdocstrings"]["handlers"]["python"]["options"]["filters"]]
# Users get these from a function, and never call the class.
RESULTS = {"Fit", "Signature", "Prediction", "Scores", "Evaluation", "InputError"}
WITH_EXAMPLES = [
    "fit",
    "fit_gprior",
    "read_table",
    "read_graph",
    "Priors",
    "load",
    "score",
    "evaluate",
    "report",
    "compare_graphs",
    "compare_subsets",
    "prior_sensitivity",
    "CoxMRFSurvival",
    "Fit.markers",
    "Fit.signature",
    "Fit.predict",
    "Fit.checks",
]


def text_of(path):
    return path.read_text(encoding="utf-8")


def examples(name):
    return re.findall(r"^```python\n(.*?)^```", text_of(PAGES[name]), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore:The effect of Potentials")
@pytest.mark.parametrize("name", list(filter(examples, PAGES)))
def test_a_pages_examples_run_in_order(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in examples(name):
        exec(compile(example, name, "exec"), namespace)
    plt.close("all")
    assert namespace["cm"] is cm


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(PAGES[name])):
        target = PAGES[name].parent / (file or name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_the_reference_names_everything_public():
    assert {name.split(".")[1] for name in REFERENCE if name.count(".") == 1} == set(cm.__all__)


def test_the_index_links_to_every_page():
    assert {*re.findall(r"\]\(([\w-]+\.md)", text_of(PAGES["index.md"])), "index.md", "README.md"} == set(
        PAGES
    )


def documented():
    """Every function, class, method and property of the reference, by name."""
    for path in REFERENCE:
        name, thing = (
            path.rpartition(".")[2],
            pkgutil.resolve_name(path.replace(".", ":", path.count(".") == 1)),
        )
        if inspect.ismodule(thing):
            yield from ((f"{name}.{member}", getattr(thing, member)) for member in thing.__all__)
            continue
        yield name, thing
        # A step's methods are PyMC's interface.
        for owner in thing.__mro__ if inspect.isclass(thing) and not name.endswith("Step") else []:
            for member, value in vars(owner).items() if owner.__module__.startswith(cm.__name__) else []:
                if hasattr(value, "__get__") and not any(re.search(rule, member) for rule in HIDDEN):
                    yield f"{name}.{member}", getattr(thing, member)


def gaps_in_docstring(name, thing):
    summary, *rest = re.split(r"^(\w+)\n-+\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.MULTILINE)
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    present = {
        *sections,
        *re.findall(r"\w+", " ".join(re.findall(r"^\S.*", sections.get("Parameters", ""), re.M))),
    }
    needed = {"Examples"} if name in WITH_EXAMPLES else set()
    if callable(thing) and name not in RESULTS:
        signature = inspect.signature(thing.__init__ if name.endswith("Step") else thing)
        needed |= set(signature.parameters) - {"self", "_"}
        if not inspect.isclass(thing) and signature.return_annotation not in (None, Iterator[None]):
            needed.add("Returns")
    return sorted(needed - present) + ["a summary"] * (not summary.strip())


def test_docstrings_give_every_parameter_and_the_result():
    things = dict(documented())
    assert set(WITH_EXAMPLES) <= set(things)
    assert {name: gaps for name, thing in things.items() if (gaps := gaps_in_docstring(name, thing))} == {}
