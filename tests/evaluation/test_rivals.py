import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.util import Surv

import pymc_coxmrf as cm
from pymc_coxmrf.evaluation import penalised
from tests.evaluation import naive
from tests.evaluation.cohorts import GENES, OUTCOME, SHORT, cohort, outcomes

TRAINING, TEST = cohort(), cohort(50, seed=1)
COLUMNS, Y = ["age", *GENES], Surv.from_dataframe("event", "time", TRAINING)


@pytest.fixture(scope="module")
def fit():
    return cm.fit(TRAINING, mandatory="age", random_seed=0, **OUTCOME, **SHORT)


def test_an_estimator_is_scored_as_if_fitted_by_hand(fit, tmp_path):
    rival, name = CoxPHSurvivalAnalysis(), "CoxPHSurvivalAnalysis"
    scores = cm.score(fit, TEST, times=0.3, rivals=rival)
    assert not hasattr(rival, "coef_")
    curves = rival.fit(TRAINING[COLUMNS], Y).predict_survival_function(TEST[COLUMNS])
    assert_allclose(
        scores.brier[name], naive.brier(*outcomes(TEST), [one(0.3) for one in curves], 0.3), rtol=1e-3
    )
    assert_allclose(
        scores.summary["C"][name],
        naive.concordance(*outcomes(TEST), rival.predict(TEST[COLUMNS])),
        atol=0.003,
    )

    fit.save(tmp_path / "fit.nc")
    loaded = cm.load(tmp_path / "fit.nc")
    assert_allclose(
        cm.score(loaded, TEST, times=0.3, rivals=rival, training=TRAINING).summary, scores.summary
    )
    with pytest.raises(cm.InputError, match="training="):
        cm.score(loaded, TEST, rivals=rival)


def test_risks_without_curves_get_the_scores_of_ranks_alone(fit):
    forest = RandomSurvivalForest(10, random_state=0)
    rivals = {"mine": TEST["g0"][::-1], "net": CoxnetSurvivalAnalysis(alphas=[0.05]), "forest": forest}
    summary = cm.score(fit, TEST, rivals=rivals).summary
    assert_allclose(summary["C"]["mine"], naive.concordance(*outcomes(TEST), TEST["g0"].to_numpy()))
    assert list(summary.index[summary["IBS"].isna()]) == ["mine", "net"]


def test_the_ridge_path_is_the_penalised_maximum():
    study, penalties = cm.prepare(TRAINING, **OUTCOME), np.outer([50, 2], np.arange(7) > 0) + 1e-9
    path = penalised._ridge_path(penalties, study.features, study.outcome)
    expected = [CoxPHSurvivalAnalysis(alpha=row).fit(study.features, Y).coef_ for row in penalties]
    assert_allclose(path.T, expected, atol=1e-3)


@pytest.mark.parametrize("tuned", [penalised.lasso, penalised.ridge])
def test_tuning_keeps_a_signal_shrinks_noise_and_spares_the_mandatory(tuned):
    table = cohort(300)
    table = table.join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(300, 30)), table.index).add_prefix("n")
    )
    beta = tuned(cm.prepare(table, mandatory="age", **OUTCOME))
    assert beta[1] > 0.9
    beta = tuned(cm.prepare(table, mandatory=["age", "g0"], **OUTCOME))
    assert_allclose(beta[:2], [0.7, 1.5], atol=0.25)
    assert np.abs(beta[2:]).max() < 0.08


def test_rivals_are_fitted_on_the_same_splits():
    rivals = ["lasso", "ridge", CoxPHSurvivalAnalysis()]
    result = cm.evaluate(TRAINING, mandatory="age", rivals=rivals, folds=2, cores=1, **OUTCOME, **SHORT)
    test = result.held_out[1]
    by_hand = (
        CoxPHSurvivalAnalysis()
        .fit(TRAINING[COLUMNS][~test], Y[~test])
        .score(TRAINING[COLUMNS][test], Y[test])
    )
    assert result.scores["C"][1, "CoxPHSurvivalAnalysis"] == pytest.approx(by_hand, abs=0.01)
    assert list(result.compare(metric="C").index[2:]) == ["Lasso", "Ridge", "CoxPHSurvivalAnalysis"]


@pytest.mark.parametrize(
    ("rivals", "message"),
    [
        ([TEST["g0"], TEST["g0"]], "same name"),
        ({"Cox-MRF": "ridge"}, "cannot be called"),
        (TEST["g0"].to_numpy(), "Series of risks"),
        (pd.concat([TEST["g0"]] * 2), "several risks"),
    ],
)
def test_bad_rivals(fit, rivals, message):
    with pytest.raises(cm.InputError, match=message):
        cm.score(fit, TEST, rivals=rivals)
