from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.errors import InputError

EVENTS = [True, False, True, True, False, False]


def prepare(table, **options):
    """The study, without the two lines of the account that every plain table gets."""
    study = cm.prepare(table, **{"time": "time", "event": "event"} | options)
    usual = {"No graph was given.", "In 'event', took '1' for the event and '0' for censoring."}
    return replace(study, account=tuple(line for line in study.account if line not in usual))


def coded(table, event, censored):
    return table.assign(event=[event if happened else censored for happened in EVENTS])


@pytest.mark.parametrize(
    "codes",
    [
        (1.0, 0.0),
        (True, False),
        ("TRUE", "false"),
        ("Yes", " no"),
        ("Dead", "ALIVE"),
        ("1:DECEASED", "0:LIVING"),
    ],
)
def test_codings_that_speak_for_themselves(table, codes):
    assert prepare(coded(table, *codes)).event.tolist() == EVENTS


@pytest.mark.parametrize("codes", [(2, 1), (1, 2), ("relapse", "well"), ("1:LIVING", "0:DECEASED")])
def test_other_codings_must_be_explained(table, codes):
    table = coded(table, *codes)
    with pytest.raises(InputError, match=f"Cannot tell.*'{codes[0]}'.*event_value"):
        prepare(table)
    assert prepare(table, event_value=codes[0]).event.tolist() == EVENTS
    assert prepare(table, event_value=str(codes[0]).upper()).event.tolist() == EVENTS


@pytest.mark.parametrize(
    "name",
    [
        "censored",
        "isCensored",
        "overall_survival",
        "OverallSurvival",
        "is_alive",
        "relapseFree",
        "CNSR",
        "no_relapse",
        "not_dead",
        "NED",
    ],
)
def test_a_censoring_flag_is_not_taken_for_events(table, name):
    table = coded(table, 0, 1).rename(columns={"event": name})
    with pytest.raises(InputError, match="may mark the patients who had no event"):
        prepare(table, event=name)
    assert prepare(table, event=name, event_value=0).event.tolist() == EVENTS


def test_competing_causes(table):
    table["event"] = [1, 0, 2, 1, 0, 3]
    cohort = prepare(table, event_value=[1, 2], competing=[])
    assert cohort.event.tolist() == EVENTS
    assert cohort.account == ("In 'event', took '1', '2' for the event and '0', '3' for censoring.",)
    with pytest.raises(InputError, match="No patient has the event_value '9'"):
        prepare(table, event_value=9)


def test_missing_outcomes_and_zero_times(table):
    table["time"] = [0, 0, np.nan, 3, 9, 4]
    table["event"] = ["yes", "no", "yes", "yes", "[Not Available]", "no"]
    cohort = prepare(table, features=["TP53"])
    assert cohort.patients.tolist() == cohort.table.index.tolist() == ["a", "d", "f"]
    assert cohort.time.tolist() == [1.5, 3, 4]
    assert cohort.account == (
        "Dropped 2 patients with no outcome.",
        "Dropped 1 patient censored at time 0.",
        "Moved 1 event at time 0 to half the smallest positive time.",
        "In 'event', took 'yes' for the event and 'no' for censoring.",
    )


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("time", [1, -2, 3, 4, -5, 6], "2 negative times, in rows 'b', 'e'"),
        ("time", [1, np.inf, 3, 4, 5, 6], "1 infinite time, in rows 'b'"),
        ("time", [1, ">60", 3, 4, 5, 6], "'time' of the table should hold numbers but has '>60' in rows 'b'"),
        ("time", pd.date_range("2020-01-01", periods=6), "holds dates"),
        ("time", 0, "Every survival time is 0"),
        ("time", np.nan, "No patient has both"),
        ("event", 0, "no events in 'event' among 6 patients"),
    ],
)
def test_bad_outcomes(table, column, values, message):
    with pytest.raises(InputError, match=message):
        prepare(table.assign(**{column: values}))


def test_time_differences_are_days(table):
    assert prepare(table.assign(time=pd.to_timedelta(table["time"], "W"))).time[0] == 35


def test_delayed_entry(table):
    cohort = prepare(table.assign(start=[1, 0, 7.5, np.nan, 2, 3]), entry="start")
    assert cohort.entry.tolist() == [1, 0, 7.5, 2, 3]
    assert "start" not in cohort.recipe.candidates.index
    with pytest.raises(InputError, match=r"must come before the end of follow-up.*'b'"):
        prepare(table.assign(start=2), entry="start")


def test_times_that_differ_by_rounding_error_are_ties():
    rng = np.random.default_rng(0)
    time, age = rng.integers(2, 9, 100) / 10, rng.uniform(40, 80, 100).round(1)
    table = pd.DataFrame(
        {"time": age + time - age, "start": age + (time - 0.1) - age, "event": 1, "age": age}
    )
    study = prepare(table, entry="start")
    assert table["time"].nunique() > 7
    assert len(study.grid.cuts) == 7
    assert len(np.union1d(study.time, study.entry)) == 8
    assert len(prepare(table.assign(time=1 + 1e-6 * np.arange(100))).grid.cuts) == 100


@pytest.mark.parametrize("name", ["OS", "survival_status", "Overall Survival Event"])
def test_usual_names_of_the_event_need_no_explaining(table, name):
    assert prepare(table.rename(columns={"event": name}), event=name).event.tolist() == EVENTS


@pytest.mark.parametrize(
    ("codes", "event_value"),
    [
        (("Dead", "Alive", "Unknown"), None),
        (("Dead", "Alive", "Not Reported"), "Dead"),
        (("relapse", "well", "UNKNOWN"), "relapse"),
        (("Dead", "Alive", "Missing/Unknown"), "Dead"),
        ((2, 1, 9), 2),
        ((1, 0, -99), 1),
        (("+", "-", "?"), "+"),
    ],
)
def test_an_unknown_status_is_not_censoring(table, codes, event_value):
    study = prepare(table.assign(event=[*codes, *codes]), event_value=event_value)
    assert dict(zip(study.patients, study.event, strict=True)) == {"a": 1, "b": 0, "d": 1, "e": 0}


def test_times_that_are_missing_by_status_are_refused(cohort):
    rows = np.arange(len(cohort))
    for status, who in ((0, "censored patients"), (1, "patients with an event")):
        for lost in (rows >= 0, rows % 3 == 0):
            with pytest.raises(InputError, match=f"time is missing or 0 for .* {who}"):
                prepare(cohort.assign(time=cohort["time"].mask(lost & (cohort["event"] == status))))
    assert len(prepare(cohort.assign(time=cohort["time"].mask(rows % 4 == 0))).time) == 150


@pytest.mark.parametrize("order", [1, -1])
def test_each_status_may_have_a_time_column_of_its_own(cohort, order):
    died = cohort["event"] == 1
    # Some of the dead have an earlier last visit too.
    visit = cohort["time"].mask(died, (cohort["time"] / 2).where(cohort["g1"] > 0))
    table = cohort.drop(columns="time").assign(a=cohort["time"].where(died), b=visit)
    study = prepare(table, time=["a", "b"][::order])
    assert study.time.tolist() == cohort["time"].tolist() == study.recipe.outcomes(table).stop.tolist()
    assert study.recipe.observe(table).time.tolist() == study.time.tolist()
    assert not {"a", "b"} & set(study.recipe.candidates.index)


def test_survivors_are_not_lost_to_a_zero_time_or_an_empty_status(cohort):
    with pytest.raises(InputError, match=r"missing or 0 for .* censored patients"):
        prepare(cohort.assign(time=cohort["time"] * cohort["event"]))
    with pytest.raises(InputError, match=r"only events.*fill in their status"):
        prepare(cohort.assign(event=cohort["event"].replace(0, np.nan)))
