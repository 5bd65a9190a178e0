"""The reference values are from R's survival package: coxph, cox.zph, residuals and anova."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from SurvSet.data import SurvLoader

import pymc_coxmrf as cm
from pymc_coxmrf.findings.checks import INFLUENCE, LINEAR, PROPORTIONAL, RISK_SCORE, checks, residuals
from pymc_coxmrf.findings.partial_likelihood import fit_cox
from pymc_coxmrf.findings.posterior import Posterior
from pymc_coxmrf.findings.risk_sets import RiskSets
from tests.evaluation.cohorts import OUTCOME, SHORT
from tests.reporting.drawn import part

# SurvSet's files were pickled by an older NumPy.
pytestmark = pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")


def posterior(table, mandatory, selected=(), **options):
    """Draws in which the selected features are large and the others small, without sampling."""
    study = cm.prepare(table, mandatory=mandatory, **OUTCOME | options)
    gamma = np.tile(study.recipe.features.index.isin(selected), (100, 1))
    # A ridge's normal approximation; with very many features, just its prior.
    covariates, columns = study.covariates.shape[1], np.hstack([study.covariates, study.features])
    sds, rng = np.append(np.full(covariates, 5), np.where(gamma[0], 0.6, 0.02)), np.random.default_rng(0)
    if len(sds) < 100:
        mean, covariance, _ = fit_cox(RiskSets(study.outcome), columns, ridge=sds**-2)
        draws = rng.multivariate_normal(mean, covariance, len(gamma))
    else:
        draws = rng.normal(0, sds, (len(gamma), len(sds)))
    return Posterior(study=study, beta=draws[:, covariates:], gamma=gamma, mandatory=draws[:, :covariates])


def classic(name, mandatory, columns=("time", "event"), **options):
    table = SurvLoader().load_dataset(name)["df"]
    return posterior(table[[*columns, *mandatory]], mandatory, **options)


def p_values(table, check):
    return table[table["check"] == check].set_index("term")["p_value"]


def flags(table):
    return set(table.loc[table["flagged"], ["check", "term"]].itertuples(index=False, name=None))


def simulated(seed, patients=300, genes=30, effect=lambda table: 0.7 * table["g0"]):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(patients, genes))).add_prefix("g").add_prefix("P", axis=0)
    table = table.assign(age=rng.normal(size=patients), rare=1 * (np.arange(patients) % 20 == 0))
    death, loss = rng.exponential(np.exp(-effect(table) - 0.5 * table["age"])), rng.exponential(1.5, patients)
    return table.assign(time=np.minimum(death, loss), event=1 * (death <= loss))


def test_the_veterans_agree_with_r():
    model = classic("veteran", ["num_karno", "num_age", "fac_celltype"])
    table, own = checks(model), residuals(model, "num_karno")
    assert_allclose(p_values(table, PROPORTIONAL), [1.21430e-04, 1.58229e-01, 2.71135e-03], rtol=1e-3)
    assert_allclose(p_values(table, LINEAR)["num_age"], 0.165011, rtol=1e-3)
    assert flags(table) == {(PROPORTIONAL, "num_karno"), (PROPORTIONAL, "fac_celltype")}
    assert_allclose(own["martingale"][:3], [0.664144, -0.742209, -0.381593], rtol=1e-3)
    assert_allclose(own["dfbeta"][:3], [-3.97915e-05, -4.23314e-04, 9.17967e-05], atol=2e-6)


def test_strata_and_delayed_entry_agree_with_r():
    model = classic(
        "veteran", ["num_karno", "num_age"], ["time", "event", "fac_celltype"], strata="fac_celltype"
    )
    assert_allclose(p_values(checks(model), PROPORTIONAL), [0.00479490, 0.08913092], rtol=1e-3)
    model = classic("heart", ["num_age", "num_year"], ["time", "time2", "event"], time="time2", entry="time")
    assert_allclose(p_values(checks(model), PROPORTIONAL), [0.388808, 0.257926], rtol=1e-3)


def test_few_sound_cohorts_get_any_flag():
    tables = [checks(posterior(simulated(seed, 150), ["age", "rare"], ["g0"])) for seed in range(60)]
    assert sum(RISK_SCORE in set(table["term"]) for table in tables) > 30
    assert sum(table["flagged"].any() for table in tables) <= 6


def test_a_bent_effect_is_flagged():
    table = simulated(0, effect=lambda table: 0.5 * table["g0"] + 0.5 * table["g0"] ** 2)
    assert (LINEAR, "g0") in flags(checks(posterior(table, "age", ["g0"])))


def test_the_patient_who_makes_a_finding_is_named():
    table = simulated(0, 200)
    first = table["time"].where(table["event"] == 1).idxmin()
    table["lone"] = 1 * (table.index == first)
    found = checks(posterior(table, "age", ["g0", "lone"])).set_index(["check", "term"]).loc[INFLUENCE]
    assert found.loc[found["flagged"], "patient"].to_dict() == {"lone": first}


def test_an_effect_that_fades_is_flagged_everywhere(tmp_path):
    table = simulated(0, 400, 4, lambda table: 1.5 * table["g0"])
    late = np.random.default_rng(1).exponential(size=400)
    table.loc[table["time"] > 0.3, ["time", "event"]] = np.column_stack([0.3 + late, late < 2])[
        table["time"] > 0.3
    ]
    fit = cm.fit(table, mandatory="age", random_seed=0, **OUTCOME, **SHORT)
    assert (PROPORTIONAL, "g0") in flags(fit.checks())
    fit.save(tmp_path / "fit.nc")
    loaded = cm.load(tmp_path / "fit.nc")
    assert_frame_equal(loaded.checks(), fit.checks())
    cm.report(loaded, tmp_path / "report.html")
    for text in repr(loaded), (tmp_path / "report.html").read_text(encoding="utf-8"):
        assert "Hazards are not proportional for" in text
    assert "g2" in set(loaded.checks("g2", training=table)["term"])

    curve = part(cm.plots.schoenfeld(loaded, "g0", training=table), "smooth").get_ydata()
    assert curve[0] - curve[-1] == pytest.approx(1.5, abs=0.6)
    values = part(cm.plots.martingale(fit, "age"), "residuals").get_offsets()[:, 0]
    assert_allclose(values, np.sort(table["age"]))
    plt.close("all")
    with pytest.raises(cm.InputError, match="training="):
        loaded.residuals("g0")
    with pytest.raises(cm.InputError, match="no column 'g9'"):
        fit.residuals("g9")


def test_idh1_breaks_proportional_hazards_in_glioma(real_data):
    slides = pd.read_csv(real_data / "tcga_cohorts/tcga_gbmlgg.csv.zip").drop_duplicates("case_id")
    grade = slides["oncotree_code"].map({"GBM": "IV", "AASTR": "III", "AOAST": "III"}).fillna("II")
    clinical = pd.DataFrame(
        {"grade": grade, "time": slides["survival_months"], "event": 1 - slides["censorship"]}
    )
    table = checks(
        posterior(slides.filter(regex="_(rnaseq|cnv|mut)$|^age$").join(clinical), ["age", "grade"])
    )
    assert (PROPORTIONAL, "IDH1_mut") in flags(table)
    assert p_values(table, PROPORTIONAL)["IDH1_mut"] == pytest.approx(3.4e-6, rel=0.02)


@pytest.mark.parametrize("events", [1, 3])
@pytest.mark.parametrize("mandatory", [[], ["age"]])
def test_a_tiny_cohort_gets_no_flag(events, mandatory):
    table = simulated(0, 6, 2).drop(columns="rare").assign(event=1 * (np.arange(6) < events))
    assert not checks(posterior(table, mandatory))["flagged"].any()
