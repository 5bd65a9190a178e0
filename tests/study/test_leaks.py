import numpy as np
import pandas as pd
import pytest

from pymc_coxmrf.study.leaks import is_outcome_name
from tests.study.test_outcomes import prepare

COPIES = {
    "status": lambda t: t.event,
    "status reversed": lambda t: 2 - t.event,
    "status with slips": lambda t: t.event.mask(t.index.isin(["P1", "P2"]), 1 - t.event),
    "status in words": lambda t: t.event.map({0: "well", 1: "gone"}),
    "causes": lambda t: t.event * (1 + (t.g1 > 0)),
    "causes in words": lambda t: (t.event * (1 + (t.g1 > 0))).map({0: "a", 1: "b", 2: "c"}),
    "days": lambda t: (30.4 * t.time).round(),
    "whole years": lambda t: t.time // 12,
    "reciprocal": lambda t: 1 / t.time,
    "beyond the median": lambda t: t.time > t.time.median(),
    "bands of time in words": lambda t: pd.cut(t.time, [0, 5, 12, 24, 999]).astype(str),
    "prognosis in words": lambda t: np.where(t.time > 12, "good", np.where(t.event, "poor", None)),
    "time of the dead, else 0": lambda t: t.time * t.event,
    "time of the living": lambda t: t.time.where(t.event == 0),
    "known for the dead": lambda t: t.g1.where(t.event == 1),
    "known for the living": lambda t: pd.Series(np.where(t.g1 > 0, "x", "y"), t.index).where(t.event == 0),
}


@pytest.mark.parametrize("kind", COPIES)
def test_copies_of_the_outcome_stay_out_unless_named(cohort, kind):
    table = cohort.assign(x=COPIES[kind])
    study = prepare(table)
    assert study.recipe.candidates.index.tolist() == [f"g{j}" for j in range(10)]
    assert "Left out columns whose values give the outcome away: 'x'." in study.account
    assert "x" in prepare(table, features=["g0", "x"]).recipe.candidates.index


def test_layers_are_searched_too(cohort):
    layers = {"expr": cohort[["g0"]].assign(x=cohort["time"] ** 2)}
    assert prepare(cohort, layers=layers).recipe.features.index.tolist() == ["expr:g0"]
    assert "expr:x" in prepare(cohort, layers=layers, features="expr:x").recipe.features.index


@pytest.mark.parametrize("patients", [8, 15, 30, 300])
def test_strong_markers_and_lucky_noise_are_kept(patients):
    rng = np.random.default_rng(patients)
    values = np.hstack([rng.normal(size=(patients, 1000)), rng.random((patients, 2000)) < 0.15])
    time = rng.exponential(np.exp(-3 * values[:, 0]))
    table = pd.DataFrame(values).add_prefix("g").assign(time=time, event=np.arange(patients) % 4 == 0)
    assert len(prepare(table).recipe.candidates) == 3000


@pytest.mark.parametrize(
    "name",
    [
        *("vitalstatus", "VITALSTATUS", "OSdays", "osmonths", "daystodeath", "daystolastfollowup", "isdead"),
        *("Disease Free (Months)", "overallsurvival", "Last Communication Contact", "pfs.time", "EFSdays"),
        *("tumor_status", "30d_mortality", "ageatdeath", "time2event", "DTHFL", "rectime", "bcr_months"),
    ],
)
def test_names_of_outcomes_are_known_however_they_are_typed(name):
    assert is_outcome_name(name)


def test_no_gene_is_named_like_an_outcome(real_data):
    symbols = pd.read_csv(real_data / "entrez_symbol.csv.gz").iloc[:, 1].dropna()
    assert [
        name
        for name in [*symbols, "programmed cell death 4", "OSTalpha", "DFS70", "PFS2"]
        if is_outcome_name(name)
    ] == []


def test_the_day_of_enrolment_is_no_outcome(cohort):
    day = np.random.default_rng(1).uniform(0, 40, 200)
    table = cohort.assign(day=day, time=np.minimum(cohort["time"], 41 - day), event=cohort["time"] < 41 - day)
    assert "day" in prepare(table).recipe.features.index
