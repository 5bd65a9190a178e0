"""Execute the notebooks and store their outputs: `python notebooks/execute.py [NOTEBOOK ...]`.

The real cohort's also redraws docs/images/glioma.png. It reads the folder of real data beside the checkout,
or that in NOTEBOOK_DATA, and downloads what is not there.
"""

import os
import sys
import tempfile
from base64 import b64decode
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
REAL_COHORT = FOLDER / "3_real_cohort.ipynb"
REAL_DATA = FOLDER.resolve().parents[1] / "shared" / "data"


def execute(path, folder):
    """The notebook with new outputs. Whatever files it writes go to `folder`."""
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook,
        timeout=900,
        record_timing=False,
        coalesce_streams=True,
        extra_arguments=["--InlineBackend.rc=figure.dpi=85"],
        resources={"metadata": {"path": folder}},
    )
    # Without MPLBACKEND, which a test run may have set, the kernel puts figures into the notebook.
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    return client.execute(env=({"NOTEBOOK_DATA": str(REAL_DATA)} if REAL_DATA.is_dir() else {}) | environment)


def last_figure(notebook):
    outputs = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))
    return b64decode([data["image/png"] for data in outputs if "image/png" in data][-1])


if __name__ == "__main__":
    for path in sys.argv[1:] or NOTEBOOKS:
        with tempfile.TemporaryDirectory() as folder:
            nbformat.write(notebook := execute(path, folder), path)
        if REAL_COHORT.samefile(path):
            (FOLDER.parent / "docs" / "images" / "glioma.png").write_bytes(last_figure(notebook))
