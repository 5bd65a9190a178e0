import pickle
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.metrics import as_integrated_brier_score_scorer
from sksurv.util import Surv

import pymc_coxmrf as cm
from tests.evaluation import naive
from tests.evaluation.cohorts import GENES, cohort, outcomes

TABLE = cohort()
X, Y = TABLE[[*GENES, "age"]], Surv.from_dataframe("event", "time", TABLE)


def estimator(**options):
    return cm.CoxMRFSurvival(draws=40, tune=30, chains=1, random_state=0, **options)


@pytest.fixture(scope="module")
def fitted():
    return estimator(mandatory="age", graph=nx.path_graph(GENES)).fit(X, Y)


def test_coefficients_risks_and_score_agree(fitted):
    assert_allclose(fitted.predict(X), (X - X.mean()) @ fitted.coef_)
    assert_allclose(fitted.score(X, Y), naive.concordance(*outcomes(TABLE), fitted.predict(X)))
    assert list(X.columns[fitted.pip_ > 0.9]) == ["g0", "age"]


def test_curves_are_step_functions_of_the_fits_predictions(fitted):
    times = [0, 0.05, 0.123, TABLE["time"].max()]
    prediction = fitted.fit_.predict(X[:4])
    survival, hazard = fitted.predict_survival_function, fitted.predict_cumulative_hazard_function
    assert_allclose([curve(times) for curve in survival(X[:4])], prediction.survival(times))
    assert_allclose([curve(times) for curve in hazard(X[:4])], prediction.cumulative_hazard(times))
    assert_allclose(survival(X[:4], return_array=True), prediction.survival(np.unique(TABLE["time"])))


def test_pickles_and_clones_predict_alike(fitted):
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))
    assert_array_equal(clone(fitted).fit(X, Y).predict(X), fitted.predict(X))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)


def test_a_pipeline_of_arrays_cross_validates():
    pipeline = make_pipeline(StandardScaler(), estimator(graph=1 - np.eye(7)))
    assert cross_val_score(pipeline, X.to_numpy(), Y, cv=2, error_score="raise").min() > 0.7


def test_a_search_by_brier_score_rejects_priors_that_allow_no_effects():
    grid = {"estimator__priors": [cm.Priors(tau=1e-4, c=2), cm.Priors()]}
    scorer = as_integrated_brier_score_scorer(estimator(), times=np.linspace(0.05, 0.3, 6))
    # scikit-survival's scorer cannot weight test patients who outlast the training set.
    y = Surv.from_arrays(Y["event"] & (Y["time"] < 0.5), np.minimum(Y["time"], 0.5))
    assert GridSearchCV(scorer, grid, cv=2, error_score="raise").fit(X, y).best_index_ == 1


def test_a_graph_is_learned_from_the_training_columns():
    graph = estimator(graph=cm.coexpression_graph).fit(X, Y).fit_.context.graph
    assert_array_equal(graph.nonzero(), [[1, 2], [2, 1]])


def test_bad_input(fitted):
    with pytest.raises(cm.InputError, match="structured array"):
        estimator().fit(X, TABLE["time"])
    with pytest.raises(cm.InputError, match="g3"):
        fitted.predict(X.drop(columns="g3"))


def test_nothing_but_the_lasso_needs_scikit_survival():
    script = """
import sys
sys.modules["sksurv"] = None
import numpy as np, pymc_coxmrf as cm
table = cm.simulate(40, random_seed=0).table.iloc[:, :5]
X, y = table.iloc[:, 2:], np.rec.fromarrays([table["event"] == 1, table["time"]])
estimator = cm.CoxMRFSurvival(draws=10, tune=10, chains=1, random_state=0).fit(X, y)
print(estimator.score(X, y), estimator.predict_survival_function(X)[0](0))
cm.plots.brier(cm.score(estimator.fit_, table.set_axis(["(time)", "(event)", *X], axis=1)))
cm.evaluate(table, time="time", event="event", rivals="lasso")
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert run.stdout.split()[1] == "1.0"
    assert "pymc-coxmrf[rivals]" in run.stderr.splitlines()[-1]


def test_identical_columns_share_their_probability():
    fitted = estimator().fit(X.assign(twin=X["g0"]), Y)
    assert fitted.pip_[-1] == fitted.pip_[0] > 0.9
