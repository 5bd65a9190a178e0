import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.study.test_outcomes import prepare

COLUMNS = {
    "normal": lambda t: t.g0,
    "age": lambda t: (60 + 10 * t.g0).round(),
    "skewed": lambda t: np.exp(3 * t.g0),
    "binary": lambda t: (t.g0 > 0).astype(int),
}


@pytest.mark.parametrize(
    ("kind", "codes"),
    [
        ("normal", [-999] * 4),
        ("normal", [-99]),
        ("normal", [9999, 9999, -888, -888]),
        ("age", [999, 999]),
        ("age", [999.9]),
        ("age", [-1] * 3),
        ("age", [-7, -7, -7, -8, -8, -8]),
        ("age", [32767, 32767]),
        ("skewed", [-9] * 3),
        ("binary", [9] * 5),
    ],
)
def test_codes_are_read_as_empty_cells(cohort, kind, codes):
    values = COLUMNS[kind](cohort).to_numpy(float)
    coded, clean = (
        cohort.assign(g0=np.append(cells, values[len(codes) :])) for cells in (codes, [np.nan] * len(codes))
    )
    study, expected = prepare(coded), prepare(clean)
    assert_array_equal(study.features, expected.features)
    assert any(line.startswith("Took") and f"{codes[0]:g}" in line for line in study.account)
    assert_array_equal(expected.recipe.apply(coded[:1]).features, expected.features[:1])
    assert len(prepare(coded, mandatory="g0").time) == 200 - len(codes)
    assert_array_equal(prepare(cohort, layers={"e": coded.iloc[:, :10]}).features, expected.features)


def test_a_code_for_the_time_is_no_follow_up(cohort):
    cohort.iloc[:4, -2] = [9999, 9999, -999, -999]
    assert len(prepare(cohort).time) == 196


def test_real_values_that_look_like_codes_stay(cohort):
    table = cohort.assign(
        age=np.append([99, 99], np.linspace(30, 90, 198).round()),
        reads=np.append([999, 999], np.linspace(0, 700, 198).round()),
        copies=np.append([-1] * 3, np.arange(197) % 3),
        dose=np.tile([0, 9], 100),
        time=np.minimum(cohort["time"], 30).replace(30, 99),
    )
    assert not [line for line in prepare(table).account if "missing" in line]
