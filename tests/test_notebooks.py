import re

import nbformat
import pytest

from notebooks.execute import NOTEBOOKS, REAL_COHORT, execute

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def check_outputs(notebook):
    """Every cell ran, in order; there are figures, and no warnings, progress bars, paths or patients."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        text = output.get("text") or output.data["text/plain"]
        assert output.get("name") != "stderr", text
        assert not re.search(r"WARNING|━|(?<!\w)/(home|root|tmp|Users|work)/|TCGA-\w\w-", text)


@each_notebook
def test_is_stored_small_and_with_its_figures(path):
    assert path.stat().st_size < 400_000
    check_outputs(nbformat.read(path, as_version=4))


@pytest.mark.notebooks
@each_notebook
def test_runs(path, tmp_path, monkeypatch, request):
    if path == REAL_COHORT:
        monkeypatch.setenv("NOTEBOOK_DATA", str(request.getfixturevalue("real_data")))
    # Should a notebook try to download after all, this is no address, and nothing is contacted.
    monkeypatch.setenv("COXMRF_KEGG_URL", "offline")
    check_outputs(execute(path, str(tmp_path)))
