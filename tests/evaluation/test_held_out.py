import numpy as np
import pandas as pd

from pymc_coxmrf.evaluation.evaluation import Evaluation


def cross_validated(rng, effect, patients=100):
    """Five folds of a learner that weights each feature by its covariance with minus the time."""
    x = rng.normal(size=(patients, 40))
    time, fold = rng.exponential(np.exp(-effect * x[:, 0])), np.arange(patients) % 5
    risk = (x @ x.T * (fold[:, None] != fold)) @ (time.mean() - time) / patients
    index = pd.MultiIndex.from_arrays(
        [fold, ["own"] * patients, range(patients)], names=["split", "model", "patient"]
    )
    return pd.DataFrame(
        {"entry": 0.0, "time": time, "event": 1, "stratum": 0, "risk": risk, "survival": np.nan}, index
    ), x


def evaluation(predictions):
    return Evaluation(**dict.fromkeys(Evaluation.__dataclass_fields__) | {"predictions": predictions})


def test_the_log_rank_test_of_cross_validated_groups_keeps_its_level():
    rng = np.random.default_rng(0)
    assert np.mean([evaluation(cross_validated(rng, 0)[0]).log_rank() < 0.05 for _ in range(200)]) <= 0.06
    assert evaluation(cross_validated(rng, 1.5, 300)[0]).log_rank() < 1e-4


def test_the_slope_tells_risks_that_are_too_extreme_and_repeats_do_not_narrow_it():
    once, x = cross_validated(np.random.default_rng(1), 1.0, 1000)
    once["risk"] = 2 * x[:, 0]
    twice = pd.concat([once, once.rename(lambda split: split + 5, level="split")])
    slope = evaluation(once).calibration_slope.loc["own"]
    assert 0.4 < slope["lower"] < 0.5 < slope["upper"] < 0.6
    np.testing.assert_allclose(evaluation(twice).calibration_slope.loc["own"], slope)
    assert len(evaluation(twice).risk_groups(3)) == 1000
