import gc

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import pymc_coxmrf as cm
from pymc_coxmrf.evaluation import resampling
from pymc_coxmrf.evaluation.cache import digest
from tests.evaluation.cohorts import GENES, OUTCOME, SHORT, cohort

TABLE = cohort(50)


def evaluate(folder, **options):
    usual = {
        "table": TABLE,
        "layers": {"expr": TABLE[GENES]},
        "mandatory": "age",
        "repeats": 1,
        "test_share": 0.3,
    }
    return cm.evaluate(cache=folder, cores=1, **OUTCOME, **SHORT | usual | options)


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.iterdir()}


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    evaluate(folder)
    return folder


def test_a_study_resumes_and_replaces_a_damaged_fit(tmp_path):
    evaluate(tmp_path, repeats=2)
    (kept, stamp), (damaged, _) = files(tmp_path).items()
    damaged.write_bytes(damaged.read_bytes()[:5000])
    resumed, fresh = evaluate(tmp_path, repeats=3), evaluate(None, repeats=3)
    assert files(tmp_path)[kept] == stamp
    assert len([cm.load(path) for path in files(tmp_path)]) == 3
    for name in ("scores", "coefficients", "splits"):
        assert_frame_equal(getattr(resumed, name), getattr(fresh, name))


# h5netcdf's finaliser trips over a file that it failed to open.
@pytest.mark.filterwarnings("ignore:.*File.close:pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_empty_or_half_overwritten_fit_is_made_again(tmp_path, kept):
    first = evaluate(tmp_path)
    (path,) = files(tmp_path)
    start = path.read_bytes()[: int(kept * path.stat().st_size)]
    path.write_bytes(start + bytes(len(start)))
    assert_frame_equal(evaluate(tmp_path).scores, first.scores)
    gc.collect()


def test_other_ways_of_scoring_reuse_the_fits(used):
    before = files(used)
    assert evaluate(used, method="mpm", horizon=0.1).horizon == 0.1
    assert files(used) == before


@pytest.mark.parametrize(
    "change",
    [
        {"table": TABLE.assign(time=TABLE["time"] * (1 + 1e-12))},
        {"layers": {"expr": TABLE[GENES].assign(g5=-TABLE["g5"])}},
        {"graph": nx.path_graph(GENES)},
        {"graph": cm.coexpression_graph},
        {"priors": cm.Priors(slab_sd=0.4)},
        {"preprocessing": cm.Preprocessing(variance_share=0.9)},
        {"draws": 41},
        {"random_seed": 1},
        {"test_share": 0.4},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_data_or_settings_are_fitted_afresh(used, change):
    before = len(files(used))
    evaluate(used, **change)
    assert len(files(used)) == before + 1


def test_other_software_fits_afresh(used, monkeypatch):
    before = len(files(used))
    monkeypatch.setattr(resampling, "software", lambda: "a later version")
    evaluate(used)
    assert len(files(used)) == before + 1


@pytest.mark.parametrize(
    "make",
    [
        lambda value: nx.Graph([("a", "b", {"weight": value})]),
        lambda value: sparse.csr_array(np.array([[0, value], [value, 0]])),
        lambda value: np.where(np.arange(5000) == 2500, value, 0),
        lambda value: cm.Priors(a=pd.Series([-1.0], [f"g{value}"])),
        lambda value: pd.DataFrame({"stage": pd.Categorical([1, 2], [value, 3 - value])}),
        lambda value: pd.DataFrame({f"g{value}": [0.0]}),
    ],
)
def test_the_digest_goes_by_content(make):
    assert digest(make(1)) == digest(make(1)) != digest(make(2))


def test_a_function_whose_changes_cannot_be_seen_is_refused(tmp_path):
    with pytest.raises(cm.InputError, match="leave out cache="):
        evaluate(tmp_path, graph=lambda features: None)
