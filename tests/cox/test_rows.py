"""Several rows a patient, and effects that change with time."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from SurvSet.data import SurvLoader

import pymc_coxmrf as cm

ROWS = {"entry": "start", "time": "stop", "event": "event", "patient": "id"}
QUICK = {"chains": 1, "cores": 1, "tune": 60, "draws": 200, "progressbar": False, "random_seed": 1}
# Log hazard ratios and standard errors from coxph(Surv(time, time2, event) ~ .) of R's survival package.
COXPH = [
    ("heart", [0.02717, -0.1463, -0.6372, -0.01025], [0.01371, 0.07047, 0.3672, 0.3138]),
    ("aids", [-0.1628, 0.3053, -0.371, 0.7839, 0.119], [0.02561, 0.1471, 0.2438, 0.2326, 0.162]),
    (
        "csl",
        [0.05161, -0.03133, -0.003594, 0.002135, 0.2873, -0.1869],
        [0.007456, 0.002871, 0.00332, 0.003323, 0.1307, 0.1253],
    ),
]


def treated_late(n, seed=0):
    """The treatment does nothing, and g0 raises the hazard. In whole weeks, some rows start at events."""
    rng = np.random.default_rng(seed)
    whole = pd.DataFrame(rng.normal(size=(n, 4))).add_prefix("g").assign(id=range(n), start=0.0)
    death, loss, wait = np.ceil(
        [rng.exponential(150 * np.exp(-whole["g0"])), rng.uniform(50, 400, n), rng.exponential(80, n)]
    )
    whole = whole.assign(stop=np.minimum(death, loss), event=1 * (death <= loss), treated=0)
    late = wait < whole["stop"]
    before, after = (
        whole[late].assign(stop=wait[late], event=0),
        whole[late].assign(start=wait[late], treated=1),
    )
    return pd.concat([whole[~late], before, after]).sort_values(["id", "start"], ignore_index=True)


def split_at(rows, cuts):
    for cut in cuts:
        across = (rows["start"] < cut) & (cut < rows["stop"])
        rows = pd.concat(
            [rows[~across], rows[across].assign(stop=cut, event=0), rows[across].assign(start=cut)]
        )
    return rows.sort_values(["id", "start"], ignore_index=True)


@pytest.fixture(scope="module")
def rows():
    return treated_late(600)


@pytest.fixture(scope="module")
def fit(rows):
    return cm.fit(rows, **ROWS, mandatory="treated", **QUICK)


@pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")
@pytest.mark.parametrize(("name", "estimates", "errors"), COXPH)
def test_hazard_ratios_are_those_of_coxph(name, estimates, errors):
    table = SurvLoader().load_dataset(name)["df"]
    columns = table.columns[4:]
    outcome = {"entry": "time", "time": "time2", "event": "event", "patient": "pid"}
    fit = cm.fit(table, **outcome, mandatory=columns, **QUICK | {"draws": 3000})
    assert (
        np.abs(np.log(fit.mandatory_summary()["hazard_ratio"]) - estimates) < 0.15 * np.array(errors)
    ).all()


def test_immortal_time_gives_no_effect(rows, fit):
    ever = rows.drop_duplicates("id", keep="last").assign(start=0)
    naive = cm.fit(ever, **ROWS, mandatory="treated", **QUICK).mandatory_summary().loc["treated"]
    right = fit.mandatory_summary().loc["treated"]
    assert naive["hr_upper"] < 0.5
    assert right["hr_lower"] < 1 < right["hr_upper"] < 2 * right["hr_lower"]
    assert fit.select() == ["g0"]
    assert fit.context.patients == fit.idata["log_likelihood"].sizes["patient"] == 600


@settings(max_examples=5)
@given(
    st.lists(st.integers(2, 600).map(lambda halves: halves / 2), min_size=1, max_size=6),
    st.sampled_from([None, 2.0]),
)
def test_splitting_rows_leaves_the_posterior_density_unchanged(cuts, a0):
    rows, densities = treated_late(40), []
    for table in rows, split_at(rows, cuts):
        model = cm.build_model(table, **ROWS, mandatory=["treated", "g0"], priors=cm.Priors(a0=a0))
        rng = np.random.default_rng(0)
        point = {
            name: value if name == "gamma" else value + rng.normal(0, 0.3, value.shape)
            for name, value in model.initial_point(0).items()
        }
        densities.append(model.compile_logp(mode="FAST_COMPILE")(point))
    assert_allclose(*densities, rtol=1e-7)


def test_splitting_rows_leaves_the_answers_unchanged(rows, fit):
    finer = cm.fit(split_at(rows, [0.5, 10, 10.25, 10.5, 100, 399]), **ROWS, mandatory="treated", **QUICK)
    assert_allclose(finer.markers()["hazard_ratio"], fit.markers()["hazard_ratio"], rtol=1e-5)
    assert_allclose(
        finer.mandatory_summary()["hazard_ratio"], fit.mandatory_summary()["hazard_ratio"], rtol=0.04
    )
    assert_allclose(*(one.predict_survival(rows[:20], [50, 200]) for one in (finer, fit)), atol=0.02)


def test_the_blocks_keep_the_compiled_step_and_a_term_by_patient(rows, fit):
    study = cm.prepare(rows, **ROWS, mandatory="treated")
    with pm.Model(coords=study.coords):
        beta = cm.SpikeSlab("beta", cm.Indicators("gamma", a=-2), tau=0, slab_sd=1)
        by_patient = study.features @ beta + 0.5 * study.features[:, 0]
        predictor = by_patient[study.subject] + study.covariates @ cm.Mandatory("mandatory")
        cm.GroupedCox("outcome", predictor, cm.GammaProcess("h", study), study)
        own = cm.sample(**QUICK)
    assert not own.context.step_notes
    assert not own.context.unscaled
    assert own.summary()["beta_mean"]["g0"] == pytest.approx(fit.summary()["beta_mean"]["g0"] - 0.5, abs=0.04)


def test_a_path_joins_the_hazards_of_its_rows(fit):
    flat = pd.DataFrame({"id": ["never", "always"], "treated": [0, 1], "g0": 0.3, "g1": 0, "g2": 0, "g3": 0})
    never, always = fit.predict(flat).cumulative_hazard([20, 60, 200]).to_numpy()
    path = fit.predict(flat.assign(id="later", start=[0, 60])[::-1])
    assert_allclose(path.cumulative_hazard([20, 60, 200]), [[*never[:2], never[1] + always[2] - always[1]]])
    steady = fit.predict(flat.assign(id="same", start=[0, 60], treated=0))
    assert steady.median_survival()["same"] == fit.predict(flat).median_survival()["never"]
    assert_allclose(steady.survival_band([200]), fit.predict(flat[:1]).survival_band([200]))
    with pytest.raises(cm.InputError, match="no column 'start'"):
        fit.predict(flat.assign(id="twice"))


def test_scores_go_by_patient_and_use_no_later_row(rows, fit, tmp_path):
    test = treated_late(80, seed=1)
    first = test.groupby("id").first().assign(**test.groupby("id").last()[["stop", "event"]])
    fit.save(tmp_path / "fit.nc")
    scores = cm.score(cm.load(tmp_path / "fit.nc"), test, times=[100], training=rows, rivals="ridge")
    assert scores.patients == 80
    assert_allclose(scores.summary, cm.score(fit, first, times=[100], rivals="ridge").summary)
    evaluation = cm.evaluate(test, **ROWS, mandatory="treated", folds=2, **QUICK)
    assert evaluation.held_out.sum(axis=1).to_dict() == dict.fromkeys(range(80), 1)


def test_an_effect_that_fades_is_flagged_and_then_estimated_in_each_period(tmp_path):
    rng = np.random.default_rng(0)
    x, luck = rng.integers(2, size=1000), rng.exponential(size=1000)
    early = 0.2 * 4.0**x
    death = np.where(luck < early, luck / early, 1 + (luck - early) / 0.2)
    table = pd.DataFrame({"x": x, "time": np.minimum(death, 6), "event": 1 * (death < 6)})
    assert "varying=" in repr(cm.fit(table, time="time", event="event", mandatory="x", **QUICK))
    fit = cm.fit(table, time="time", event="event", varying="x", periods=1, **QUICK)
    ratios = fit.mandatory_summary().loc[["x, up to 1", "x, after 1"]]
    assert ((ratios["hr_lower"] < [4, 1]) & (ratios["hr_upper"] > [4, 1])).all()
    assert not fit.checks()["flagged"].any()
    observed = [[(death[x == value] > time).mean() for time in (0.5, 1, 5)] for value in (0, 1)]
    new = pd.DataFrame({"x": [0, 1]})
    assert_allclose(fit.predict_survival(new, [0.5, 1, 5]), observed, atol=0.02)
    brier = cm.score(fit, table, times=[1, 5]).brier
    assert_allclose(brier["Cox-MRF"], brier["Mandatory Cox"], rtol=0.005)
    (line,) = (patch for patch in cm.plots.periods(fit).patches if patch.get_gid() == "periods")
    assert_allclose(line.get_data().values, ratios["hazard_ratio"])
