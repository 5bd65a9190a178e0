"""Each part of the package imports only from the parts above it in docs/architecture.md."""

import re
from pathlib import Path

import pymc_coxmrf

PARTS = [
    "_typing", "errors", "options", "io", "study", "sampling", "mrf", "baseline", "findings", "results",
    "cox", "gprior", "families", "api", "evidence", "evaluation", "reporting", "cli",
]  # fmt: skip


def test_imports_point_one_way():
    package = Path(pymc_coxmrf.__file__).parent
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        # Indented imports are for annotations alone, or are put off so that the command line starts at once.
        imported = re.findall(r"(?m)^(?:from|import) pymc_coxmrf\.(\w+)", path.read_text(encoding="utf-8"))
        assert set(imported) <= set(PARTS[: PARTS.index(own) + 1]), path
