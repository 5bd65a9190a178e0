import numpy as np
import pandas as pd
import pytest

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


def evaluation(predictions, **fields):
    return Evaluation(
        **dict.fromkeys(Evaluation.__dataclass_fields__)
        | {"predictions": predictions, "proportional": True}
        | fields
    )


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


def competing(rng, n):
    """The true chance of the event by time 1, and the outcomes. The other cause has a risk of its own."""
    own, other = 0.5 * np.exp(0.5 * rng.normal(size=n)), np.exp(1.5 * rng.normal(size=n))
    times = np.array([rng.exponential(3, n), rng.exponential(1 / own), rng.exponential(1 / other)])
    return own / (own + other) * -np.expm1(-own - other), times.min(axis=0), times.argmin(axis=0)


def fading(rng, n):
    """An effect that ends at time 0.3."""
    early, draw, loss = np.exp(1.5 * rng.normal(size=n)), rng.exponential(size=n), rng.exponential(3, n)
    death = np.where(draw < 0.3 * early, draw / early, 0.3 + draw - 0.3 * early)
    return -np.expm1(-0.3 * early - 0.7), np.minimum(death, loss), 1 * (death < loss)


@pytest.mark.parametrize("design", [competing, fading])
def test_true_curves_that_are_not_proportional_have_a_slope_of_one(design):
    rng, n, slopes = np.random.default_rng(0), 1000, []
    index = pd.MultiIndex.from_product([["own"], range(n)], names=["model", "patient"])
    for _ in range(100):
        chance, time, event = design(rng, n)
        columns = {"entry": 0.0, "time": time, "event": event, "stratum": 0, "risk": 0.0}
        table = pd.DataFrame(columns | {"survival": 1 - chance}, index)
        slopes.append(evaluation(table, proportional=False, horizon=1.0).calibration_slope.loc["own"])
    slope, lower, upper = np.transpose(slopes)
    assert slope.mean() == pytest.approx(1, abs=0.04)
    # An evaluation's interval is √2 times as wide.
    assert np.mean(upper - lower) / (2 * 1.96 * np.sqrt(2)) == pytest.approx(slope.std(), rel=0.2)


def test_a_size_is_suggested_only_if_it_beats_no_features_by_its_error():
    """With five folds the corrected error is 0.67 SDs of the gains, here 0.02."""
    spread, held_out = 0.03 * np.array([-1, -1, 0, 1, 1]), pd.DataFrame(np.eye(5, dtype=bool))
    for gain, expected in (0.019, 0), (0.022, 3):
        c = pd.DataFrame({0: 0.6, 1: 0.6, 3: 0.595 + gain + spread, 10: 0.6 + gain + spread})
        assert evaluation(None, signature_c=c, held_out=held_out).suggested_size == expected
