import inspect

import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.cli.arguments import make_parser
from tests.problems import cohort

OUTCOME = {"time": "time", "event": "event"}
FUNCTIONS = ["prepare", "fit", "fit_gprior", "build_model", "build_gprior", "sample", "evaluate"]


@pytest.mark.parametrize(
    ("function", "option", "hint"),
    [
        ("fit", "stratum", "Did you mean 'strata'"),
        ("fit", "seed", "Did you mean 'random_seed'"),
        ("fit", "nuts_sampler", "no option 'nuts_sampler'"),
        ("fit_gprior", "madatory", "Did you mean 'mandatory'"),
        ("build_model", "draws", "no option 'draws'"),
        ("evaluate", "fold", "Did you mean 'folds'"),
    ],
)
def test_an_unknown_option_is_refused_before_the_table_is_read(function, option, hint):
    with pytest.raises(cm.InputError, match=hint):
        getattr(cm, function)("absent.csv", **OUTCOME, **{option: 1})


def test_a_missing_option_is_named():
    with pytest.raises(cm.InputError, match="fit needs event="):
        cm.fit("absent.csv", time="time")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_documents_every_parameter(name):
    function = getattr(cm, name)
    parameters = inspect.signature(function).parameters
    assert "options" not in parameters
    assert set(parameters) <= set(function.__doc__.splitlines())


def test_options_of_pymc_reach_it():
    draws = []
    brief = {"draws": 10, "tune": 5, "chains": 1, "cores": 1, "random_seed": 1, "progressbar": False}
    cm.fit(cohort([1, 0]), **OUTCOME, **brief, callback=lambda trace, draw: draws.append(draw))
    assert len(draws) == 15


def test_flags_are_read_as_their_options():
    words = "evaluate a.csv --time t --event e --out o --splits 3 --seed 4 --sweeps 2 --mandatory age sex"
    given = make_parser().parse_args(words.split())
    assert (given.repeats, given.random_seed, given.sweeps, given.mandatory) == (3, 4, 2, ["age", "sex"])
