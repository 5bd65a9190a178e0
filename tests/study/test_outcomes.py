from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.errors import InputError

EVENTS = [True, False, True, True, False, False]


def prepare(table, **options):
    """The study, whose account is of the tables alone."""
    study = cm.prepare(table, **{"time": "time", "event": "event"} | options)
    return replace(study, account=tuple(line for line in study.account if line != "No graph was given."))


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


def test_a_censoring_flag_is_not_taken_for_events(table):
    table = coded(table, 0, 1).rename(columns={"event": "censored"})
    with pytest.raises(InputError, match="may mark the patients who had no event"):
        prepare(table, event="censored")
    assert prepare(table, event="censored", event_value=0).event.tolist() == EVENTS


def test_competing_causes(table):
    table["event"] = [1, 0, 2, 1, 0, 3]
    cohort = prepare(table, event_value=[1, 2])
    assert cohort.event.tolist() == EVENTS
    assert cohort.account == ("Treated '0', '3' in 'event' as censored.",)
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
