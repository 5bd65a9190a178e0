from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pymc_coxmrf as cm
from tests.evaluation.cohorts import OUTCOME, SHORT, cohort
from tests.reporting.conftest import ODD, OF_SPLITS
from tests.reporting.drawn import part, parts, row_names


@pytest.fixture(scope="module")
def result():
    table = cohort().rename(columns={"g0": ODD})
    result = cm.evaluate(
        table, mandatory="age", rivals={ODD: table["g1"]}, folds=3, cores=1, **OUTCOME, **SHORT
    )
    return replace(result, signature_c=pd.DataFrame([[0.5, 0.6, 0.695, 0.7]] * 3, columns=[0, 1, 5, 10]))


@pytest.mark.parametrize("name", [*OF_SPLITS, "risk_groups"])
def test_draws_on_the_axes_given_whatever_the_names(name, result):
    figure, ax = plt.subplots()
    assert getattr(cm.plots, name)(result, ax=ax) is ax
    assert plt.get_fignums() == [figure.number]
    figure.draw_without_rendering()
    with pytest.raises(cm.InputError, match="takes the result of"):
        getattr(cm.plots, name)(result.scores)


def test_stability_splits_each_bar_by_sign(result):
    beta = pd.DataFrame({"never": [0, 0, 0, 0], "torn": [1, -1, -2, 0], "up": [1, 1, 1, 1]})
    ax = cm.plots.stability(replace(result, coefficients=beta))
    assert row_names(ax) == ["up", "torn", "1 more, never selected"]
    assert [bar.get_width() for bar in parts(ax, "higher") + parts(ax, "lower")] == [1, 0.25, 0, 0.5]


def test_stability_shows_the_likeliest_when_nothing_is_selected(result):
    names = pd.Index([f"g{number:02}" for number in range(12)], name="feature")
    pip = pd.DataFrame([np.arange(12), np.roll(np.arange(12), 1)], columns=names).rename_axis("split") / 100
    ax = cm.plots.stability(replace(result, coefficients=0 * pip, estimates=pip.stack().to_frame("pip")))
    shares = dict(zip(row_names(ax), (bar.get_width() for bar in parts(ax, "leading")), strict=False))
    assert shares == dict.fromkeys(names[3:], 1) | {"g00": 0.5, "g02": 0.5}


def test_coefficients_shows_each_splits_interval(result):
    ax, own = cm.plots.coefficients(result, [ODD]), result.estimates.xs(ODD, level="feature")
    assert_allclose(
        np.array(part(ax, "interval").get_segments())[..., 0],
        own[["hr_if_included_lower", "hr_if_included_upper"]],
    )


def test_lines_join_the_same_split(result):
    other = replace(result, scores=result.scores + 0.1, splits=result.splits.assign(selected=[4, 5, 6]))
    ax, ibs = cm.plots.scores_by_split({"one": result, "other": other}), result.scores.loc[1, "IBS"]
    assert_allclose(parts(ax, "split")[1].get_ydata(), [ibs.iloc[0], ibs.iloc[0] + 0.1, *ibs.iloc[1:3]])
    ax = cm.plots.model_size({"one": result, "other": other})
    assert list(parts(ax, "split")[2].get_ydata()) == [result.splits["selected"][2], 6]
    with pytest.raises(cm.InputError, match="same splits"):
        cm.plots.model_size({"one": result, "other": replace(result, held_out=~result.held_out)})


def test_the_suggested_size_is_the_smallest_near_the_best(result):
    assert_allclose(part(cm.plots.signature_size(result), "suggested").get_xydata(), [[5, 0.695]])
