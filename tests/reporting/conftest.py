import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import pymc_coxmrf as cm
from tests.problems import OUTCOME, QUIET, clique, cohort

matplotlib.use("Agg")

# Broken mathematics to Matplotlib, markup to a browser, and a formula to a spreadsheet.
ODD = r"=$\no$<b>&"
OF_SPLITS = ["coefficients", "model_size", "scores_by_split", "signature_size", "stability"]


@pytest.fixture(autouse=True)
def _close_figures():
    plt.close("all")
    yield
    plt.close("all")


@pytest.fixture(scope="package")
def frame():
    frame = cohort([0.9, -0.7, *np.zeros(28), 0.5], 200)
    frame = frame.assign(x0=10 * frame["x0"] + 50, x30=3650 * frame["x30"])
    return frame.rename(columns={"x1": ODD, "x30": "age_days"})


@pytest.fixture(scope="package")
def fit(frame, tmp_path_factory):
    """Loaded from a file, so that nothing can lean on the model."""
    path = tmp_path_factory.mktemp("fit") / "fit.nc"
    fit = cm.fit(frame, **OUTCOME, graph=clique(4, 30), mandatory="age_days", **QUIET)
    fit.gene_sets(["x0"])
    fit.save(path)
    return cm.load(path)
