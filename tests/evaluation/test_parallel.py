import multiprocessing

import joblib
import pytest
from joblib.externals.loky import get_reusable_executor
from joblib.externals.loky.backend import context
from pandas.testing import assert_frame_equal

import pymc_coxmrf as cm
from tests.evaluation.cohorts import OUTCOME, SHORT, cohort


def evaluate(**options):
    return cm.evaluate(
        cohort(), mandatory="age", graph=cm.coexpression_graph, folds=3, **OUTCOME, **SHORT | options
    )


def assert_same_as_serial(result):
    serial = evaluate(cores=1)
    for name in ("scores", "coefficients", "splits"):
        assert_frame_equal(getattr(result, name), getattr(serial, name), check_exact=True)


def test_local_processes_give_identical_results_and_show_progress(capsys):
    assert_same_as_serial(evaluate(cores=2, progressbar=True))
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("start", ["spawn", "forkserver"])
def test_fresh_workers_give_identical_results(start, monkeypatch):
    if start not in multiprocessing.get_all_start_methods():
        pytest.skip(f"no {start} on this platform")
    monkeypatch.setattr(context, "_DEFAULT_START_METHOD", start)
    try:
        get_reusable_executor().shutdown()
        assert_same_as_serial(evaluate(cores=2))
        assert {type(child).__name__.lower() for child in multiprocessing.active_children()} == {
            f"{start}process"
        }
    finally:
        get_reusable_executor().shutdown()


def test_a_dask_cluster_gives_identical_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config("dask"),
    ):
        result = evaluate(cache=tmp_path / "fits")
        (executed,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert executed > 0
    assert len(list((tmp_path / "fits").iterdir())) == 3
    assert_same_as_serial(result)
