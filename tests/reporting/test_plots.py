from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sksurv.nonparametric import kaplan_meier_estimator

import pymc_coxmrf as cm
from pymc_coxmrf.reporting import style
from pymc_coxmrf.reporting.pathway_layout import make_room
from pymc_coxmrf.results.answers import Answers
from tests.reporting.conftest import ODD, OF_SPLITS
from tests.reporting.drawn import part, parts, row_names, varied, without_indicators

TESTED_APART = ["graph_evidence", "journal_style", "periods", "sensitivity", "trace"]


@pytest.fixture(scope="module")
def scores(fit, frame):
    return cm.score(fit, frame, training=frame)


@pytest.mark.parametrize("name", sorted(set(cm.plots.__all__) - {*TESTED_APART, *OF_SPLITS}))
def test_draws_on_the_axes_given_whatever_the_names(name, fit, frame, scores):
    special = {"survival": [fit, frame], "heatmap": [fit, frame], "gene_sets": [fit, {ODD: ["x0"]}]}
    special["signature"] = [fit.signature(3)]
    fit = replace(fit, answers=replace(fit.answers, posterior=fit.with_training(frame)))
    special |= {"schoenfeld": [fit, ODD], "martingale": [fit, ODD]}
    arguments = (special | {name: [scores] for name in ("brier", "calibration", "risk_groups")}).get(
        name, [fit]
    )
    figure, ax = plt.subplots()
    assert getattr(cm.plots, name)(*arguments, ax=ax) is ax
    assert plt.get_fignums() == [figure.number]
    figure.draw_without_rendering()


def test_inclusion_shows_the_summary_and_spans_the_rest(fit):
    ax, summary = cm.plots.inclusion(fit), fit.summary()
    assert row_names(ax) == [*summary.index[:20], "10 more"]
    assert_allclose(part(ax, "pip").get_offsets()[:, 0], summary["pip"][:20])
    assert_allclose(part(ax, "prior").get_xdata(), summary["prior_pip"][:20])
    assert_allclose(part(ax, "others").get_xdata(), summary["pip"].iloc[[-1, 20]])
    colours = dict(zip(row_names(ax), map(to_hex, part(ax, "pip").get_facecolors()), strict=False))
    assert (colours["x0"], colours[ODD]) == (style.RED, style.BLUE)


def test_forest_is_per_unit_or_per_sd(fit):
    ax = cm.plots.forest(fit, [ODD, "x0"], level=0.8)
    features, mandatory = fit.summary(0.8).loc[[ODD, "x0"]], fit.mandatory_summary(0.8)
    expected = np.vstack(
        [features.filter(like="hr_if_included"), mandatory[["hazard_ratio", "hr_lower", "hr_upper"]]]
    )
    assert row_names(ax) == [ODD, "x0", "age_days"]
    assert_allclose(part(ax, "ratio").get_offsets()[:, 0], expected[:, 0])
    assert_allclose(np.array(part(ax, "interval").get_segments())[..., 0], expected[:, 1:])
    assert_allclose(part(ax, "clinical").get_xdata(), [np.nan, np.nan, *mandatory["clinical_hr"]])
    ax = cm.plots.forest(fit, [ODD, "x0"], per="sd")
    assert_allclose(
        part(ax, "ratio").get_offsets()[:, 0], np.exp([*features["beta_mpm"], *mandatory["beta_mean"]])
    )


def test_the_findings_plots_show_their_tables(fit, frame):
    assert_allclose(part(cm.plots.omics_signal(fit), "sd").get_offsets()[:, 0], fit.omics_signal()["sd"])
    heights = part(cm.plots.markers(fit), "markers").get_offsets()[::-1, 1]
    assert_allclose(10**-heights, fit.markers()["p_value"])
    ax = cm.plots.credible_sets(fit)
    assert set(row_names(ax)) == {"x0", ODD}
    assert_allclose(part(ax, "prior").get_xdata(), fit.credible_sets()["prior_probability"])
    signature, patient = fit.signature(["x0"], training=frame), frame["time"].idxmax()
    ax = cm.plots.survival(fit, frame, pd.Series({patient: "one"}), signature=signature)
    times, curve = part(ax, "model").get_data()
    assert_allclose(curve[:50], signature.predict_survival(frame.loc[[patient]], times[:50]).iloc[0])


def test_pathway_uses_the_maps_coordinates_and_hides_no_selected_feature(fit):
    positions = np.full((30, 2), np.nan)
    positions[:4] = [[10, 20], [10, 20], [10, 20], [70, 5]]
    ax = cm.plots.pathway(varied(fit, positions=positions))
    boxes = {text.get_position(): text.get_text().replace(r"\$", "$") for text in ax.texts}
    assert boxes[70, 5] == "x3"
    assert boxes[10, 20] in (f"x0\n{ODD}*", f"{ODD}\nx0*")
    assert ax.yaxis_inverted()


def test_pathway_moves_crowded_boxes_apart(fit):
    positions = np.full((30, 2), np.nan)
    positions[:4] = [[10, 20], [11, 20], [12, 21], [500, 300]]
    ax = cm.plots.pathway(varied(fit, positions=positions))
    ax.figure.draw_without_rendering()
    extents = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert [extent.count_overlaps(extents) for extent in extents] == [1] * 4


@pytest.mark.parametrize("width", [85, 174])
def test_no_boxes_overlap_however_crowded_the_map(fit, width):
    positions = np.random.default_rng(1).normal(size=(30, 2))
    positions[3] = 500
    with cm.plots.journal_style(width):
        ax = cm.plots.pathway(varied(fit, positions=positions))
        ax.figure.draw_without_rendering()
    extents = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert len(extents) > 20
    assert {extent.count_overlaps(extents) for extent in extents} == {1}


def test_a_box_without_room_is_left_out():
    places, _ = make_room(np.array([[0, 0], [9, 0], [5, 0.0]]), np.full((3, 2), 4.0), np.array([10, 4]))
    assert_allclose(places, [[0, 0], [9, 0], [np.nan, np.nan]])


def test_what_is_no_finding_does_not_look_like_one(fit):
    ax = cm.plots.forest(fit, ["x0", "x9"])
    assert list(map(to_hex, part(ax, "ratio").get_facecolors())) == [style.RED, style.GREY, style.INK]
    assert "no finding" in ax.get_title("left")
    slight = pd.DataFrame({"log_bayes_factor": [0.016], "mcse": 0.004, "reliable": True}, ["graph"])
    assert_allclose(np.exp(cm.plots.graph_evidence(slight).get_xlim()), [1 / 20, 20])


def test_gene_sets_lose_only_a_collections_name(fit):
    for names, shown in [(["HALLMARK_A", "HALLMARK_B_C"], {"A", "B_C"}), (["KEGG_A", "GOBP_A"], None)]:
        ax = cm.plots.gene_sets(fit, dict.fromkeys(names, ("x0",)))
        assert set(row_names(ax)) == (shown or set(names))


def test_pathway_colours_by_sign_and_says_what_it_leaves_out(fit):
    graph = csr_array(([1.0] * 6, ([0, 2, 2, 3, 3, 4], [2, 0, 3, 2, 4, 3])), shape=(30, 30))
    ax = cm.plots.pathway(varied(fit, graph=graph), by="joint", most=2)
    boxes = {text.get_text(): text.get_bbox_patch() for text in ax.texts}
    assert set(boxes) == {"x0", "x2"}
    assert to_hex(boxes["x0"].get_facecolor()) == style.RED
    assert ax.get_title("left").startswith("Showing 2 of the 4 linked features. Selected but not drawn: =")


def test_pathway_colours_a_marker_that_is_not_needed_and_leaves_the_rest_white(fit):
    own = fit.answers.known["markers"].assign(q_value=1.0)
    own.loc[["x2", "x3"], ["beta", "q_value"]] = [[-3.0, 0.01], [3.0, 0.2]]
    ax = cm.plots.pathway(replace(fit, answers=Answers(None, fit.answers.known | {"markers": own})))
    colours = {text.get_text(): to_hex(text.get_bbox_patch().get_facecolor()) for text in ax.texts}
    assert fit.summary().loc["x2", "pip"] < 0.2
    assert (colours["x2"], colours["x3"]) == (style.BLUE, "#f7f7f7")


def test_survival_is_the_mean_of_each_groups_predictions_over_its_kaplan_meier(fit, frame):
    ax, risk = cm.plots.survival(fit, frame), fit.predict_risk(frame)
    groups = frame[risk < risk.median()], frame[risk > risk.median()]
    for members, model, observed in zip(groups, parts(ax, "model"), parts(ax, "kaplan_meier"), strict=True):
        times, curve = model.get_data()
        assert_allclose(curve[:-1], fit.predict_survival(members, times[:-1]).mean())
        knots, expected = kaplan_meier_estimator(members["event"] == 1, members["time"])
        times, curve = observed.get_data()
        assert_allclose(curve[np.searchsorted(times, knots, side="right") - 1], expected)
    assert parts(ax, "at_risk")[0].get_text() == "100"
    assert "no validation" in ax.get_title("left")
    assert "pure noise" in ax.get_title("left")


def test_the_highest_risk_has_the_colour_of_a_higher_hazard(fit, frame):
    low, _, high = parts(cm.plots.survival(fit, frame, 3), "model")
    assert (low.get_color(), high.get_color()) == (style.BLUE, style.RED)


def test_a_good_prognosis_is_never_in_the_colour_of_harm(fit, frame):
    for names in (["a", "b"], ["b", "a"]):
        groups = (frame["x0"] > 50).map(dict(zip([False, True], names, strict=True)))
        curves = dict(zip("ab", parts(cm.plots.survival(fit, frame, groups), "kaplan_meier"), strict=True))
        assert [curves[name].get_color() for name in names] == [style.BLUE, style.RED]


def test_risk_groups_have_censoring_marks_and_a_log_rank_test(scores, frame):
    ax = cm.plots.risk_groups(scores)
    high = frame[scores.risk_groups()["group"] == "High risk"]
    assert_allclose(parts(ax, "censored")[1].get_xdata(), np.unique(high["time"][high["event"] == 0]))
    assert part(ax, "log_rank").get_text() == "Log-rank p < 0.0001"


def test_heatmap_sets_groups_side_by_side(fit, frame):
    arm = pd.Series(["b", "a", None, "a"] * 50, frame.index)
    ax = cm.plots.heatmap(fit, frame, ["x0"], groups=arm)
    ordered = frame.assign(arm=arm).dropna().sort_values(["arm", "time"])["x0"]
    assert np.corrcoef(ax.images[0].get_array()[0], ordered)[0, 1] > 0.999
    assert part(ax, "divider").get_xdata()[0] == 99.5


def test_brier_draws_the_whole_curve_through_a_few_times(fit, frame):
    scores = cm.score(fit, frame, training=frame, times=frame["time"].quantile([0.2, 0.4, 0.6]))
    line = cm.plots.brier(scores).lines[0]
    assert len(line.get_xdata()) >= 100
    assert_allclose(line.get_ydata()[line.get_markevery()], scores.brier.iloc[:, 0])


def test_the_band_of_one_patient_is_their_own(fit, frame):
    patient = frame["time"].idxmax()
    ax = cm.plots.survival(fit, frame, pd.Series({patient: "one"}))
    time, corners = part(ax, "model").get_xdata()[30], part(ax, "band").get_paths()[0].vertices
    lower, upper = (end.iloc[0, 0] for end in fit.predict(frame.loc[[patient]]).survival_band([time], 0.9))
    heights = corners[corners[:, 0] == time, 1]
    assert max(abs(heights - end).min() for end in (lower, upper)) < 0.01 * (upper - lower)


def test_survival_by_a_column_of_new_patients(fit, frame):
    ax = cm.plots.survival(fit, frame.add_prefix("new", axis=0).assign(arm=["_a", ODD] * 100), "arm")
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_texts()[1].get_text().startswith("_a (100 patients")
    assert not ax.get_title("left")


def test_heatmap_orders_patients_by_time(fit, frame):
    ax, ordered = cm.plots.heatmap(fit, frame), frame.sort_values("time")
    *names, last = row_names(ax)
    assert (set(names), last) == ({"x0", ODD}, "Event")
    assert_allclose(
        ax.images[0].get_array().T, (ordered - frame.mean())[names] / frame[names].std(), rtol=0.01
    )
    marked = [segment[0, 0] for segment in part(ax, "events").get_segments()]
    assert marked == list(np.flatnonzero(ordered["event"]))


def test_trace_draws_every_chain(fit):
    panels = cm.plots.trace(fit)
    for ax, name in zip(panels, ["model_size", "log_likelihood"], strict=True):
        assert_allclose([line.get_ydata() for line in ax.lines], fit.idata["posterior"][name])


def test_phase_diagram_rises_and_marks_the_fit(fit):
    ax = cm.plots.phase_diagram(fit, [5, 0])
    (low, high), (few, many) = part(ax, "mean").get_data()
    assert (low, high) == (0, 5)
    assert many > few + 2
    assert part(ax, "own").get_xdata()[0] == fit.context.prior.b


def test_brier_and_calibration_show_the_scores(scores):
    assert_allclose([line.get_ydata() for line in cm.plots.brier(scores).lines], scores.brier.T)
    points = part(cm.plots.calibration(scores), "groups").get_xydata()
    assert_allclose(points, scores.calibration[["predicted", "observed"]].dropna())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit, _: cm.plots.forest(fit, ["nope"]), "not among the selectable features: 'nope'"),
        (lambda fit, _: cm.plots.inclusion(without_indicators(fit)), "Use plots.forest"),
        (lambda fit, _: cm.plots.pathway(varied(fit, graph=csr_array((30, 30)))), "no graph"),
        (lambda fit, _: cm.plots.brier(fit), "result of cm.score"),
        (lambda fit, frame: cm.plots.survival(fit, frame, "x2"), "1 to 7 groups of patients, not 200"),
    ],
)
def test_mistakes_are_explained(fit, frame, call, message):
    with pytest.raises(cm.InputError, match=message):
        call(fit, frame)
