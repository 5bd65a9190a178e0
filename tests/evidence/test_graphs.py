import re
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import pymc_coxmrf as cm
from tests.evidence.enumeration import (
    FEATURES,
    GRAPHS,
    MODULE,
    OPTIONS,
    adjacency,
    cohort,
    log_evidence,
    log_prior,
    pips,
)

PLAIN = log_prior(logit(0.1))


def exact(graph, expected=1.0):
    prior = log_prior(*cm.calibrate(adjacency(graph), expected))
    return log_evidence(prior) - log_evidence(log_prior(logit(expected / 10))), prior


@pytest.mark.parametrize("own", [None, "module", "wrong"])
def test_agrees_with_enumeration_whatever_graph_the_fit_had(fitted, own):
    table = cm.compare_graphs(fitted(own), GRAPHS, draws=800)
    assert table["reliable"].all()
    assert table["mcse"].max() < 0.12
    assert table.index[0] == "module"
    for name, row in table.iterrows():
        log_bayes_factor, prior = exact(GRAPHS[name])
        assert abs(row["log_bayes_factor"] - log_bayes_factor) < 4.5 * row["mcse"]
        change, moved = pips(prior) - pips(PLAIN), row["raises"] | row["lowers"]
        assert set(change.index[abs(change) > 0.16]) <= set(moved)
        assert moved == pytest.approx(change[list(moved)].to_dict(), abs=0.06)
    assert table.loc["module", "raises"]
    assert table.loc["path", ["nodes", "edges"]].tolist() == [6, 5]


def test_the_stated_error_is_the_spread_over_seeds(fitted):
    rows = [
        cm.compare_graphs(fitted("wrong"), {"it": MODULE}, random_seed=seed).iloc[0] for seed in range(16)
    ]
    scores = np.array([(row["log_bayes_factor"] - exact(MODULE)[0]) / row["mcse"] for row in rows])
    assert 0.5 < np.sqrt(np.mean(scores**2)) < 1.7


def test_candidates_expect_as_many_features_as_the_fit(fitted):
    fit = fitted("path", expected_features=0.1)
    row = cm.compare_graphs(fit, {"it": MODULE}, concentrated=False, draws=800).iloc[0]
    assert abs(row["log_bayes_factor"] - exact(MODULE, 0.1)[0]) < 4.5 * row["mcse"] < 0.6
    assert row["prior"] == "calibrated"


def test_by_default_a_candidate_expects_the_effects_among_its_nodes(fitted):
    """Of 0.1 expected features, each outside the graph keeps 0.001, and those inside share the rest."""
    graphs = {"module": MODULE, "idle": nx.complete_graph("GHIJ")}
    table = cm.compare_graphs(fitted(None, expected_features=0.1), graphs, draws=800)
    for name, row in table.iterrows():
        a, b, graph = cm.calibrate(adjacency(graphs[name]), 10 * 0.094 / 4)
        prior = log_prior(np.where(graph.sum(axis=1) > 0, a, logit(0.001)), b, graph)
        expected = log_evidence(prior) - log_evidence(log_prior(logit(0.01)))
        assert abs(row["log_bayes_factor"] - expected) < 4.5 * row["mcse"] < 0.6
    assert set(table["prior"]) == {"concentrated"}


@pytest.mark.parametrize("b", [0.7, 1.6], ids=["mild", "past the transition"])
def test_a_given_prior_is_set_against_the_same_a(fitted, b):
    row = cm.compare_graphs(fitted("module", a=-4.0, b=b), draws=800).loc["fitted"]
    expected = log_evidence(log_prior(-4, b, adjacency(MODULE))) - log_evidence(log_prior(-4))
    assert abs(row["log_bayes_factor"] - expected) < 4.5 * row["mcse"] < 1


@pytest.mark.parametrize("name", GRAPHS)
def test_a_fit_reports_its_own(fitted, name):
    [stated] = re.findall(r"graph against none is about ([\d.]+\d|\d)", " ".join(repr(fitted(name)).split()))
    assert np.log(float(stated)) == pytest.approx(exact(GRAPHS[name])[0], abs=0.3)
    assert "graph against none" not in repr(fitted())


def test_a_graph_that_carries_the_posterior_far_gets_a_lower_limit_and_a_bridge():
    table, graph, _ = cm.simulate(random_seed=1)
    options = {
        "time": "time",
        "event": "event",
        "draws": 600,
        "chains": 1,
        "random_seed": 1,
        "progressbar": False,
    }
    with_graph, without = cm.fit(table, graph=graph, **options), cm.fit(table, **options)
    one, other = (
        cm.compare_graphs(with_graph).iloc[0],
        cm.compare_graphs(without, {"it": graph}, concentrated=False).iloc[0],
    )
    assert one["reliable"]
    assert abs(one["log_bayes_factor"] - other["log_bayes_factor"]) < 4.5 * np.hypot(
        one["mcse"], other["mcse"]
    )
    [limit] = re.findall(r"none is above ([\d.]+)", " ".join(with_graph.context.prior_notes))
    assert 0 < np.log(float(limit)) < one["log_bayes_factor"]
    raised = pd.Series(one["raises"])
    assert raised.index.isin(table.columns[2:22]).sum() >= 5
    first, second = with_graph.summary().loc[raised.index], without.summary().loc[raised.index]
    error = np.sqrt(first["pip_mcse"] ** 2 + 2 * second["pip_mcse"] ** 2)
    assert ((raised - first["pip"] + second["pip"]).abs() < 4.5 * error + 0.005).all()


def test_a_saved_fit_is_only_reweighted_unless_given_its_model(fitted, tmp_path, caplog):
    fitted().save(tmp_path / "fit.nc")
    saved = cm.load(tmp_path / "fit.nc")
    row = cm.compare_graphs(saved, {"it": GRAPHS["wrong"]}).iloc[0]
    assert abs(row["log_bayes_factor"] - exact(GRAPHS["wrong"])[0]) < 4.5 * row["mcse"]
    assert not row["reliable"]
    assert "model=" in caplog.text
    model = cm.build_model(cohort(), **OPTIONS, priors=cm.Priors(tau=0, slab_sd=0.5))
    assert cm.compare_graphs(saved, {"it": MODULE}, model=model).equals(
        cm.compare_graphs(fitted(), {"it": MODULE})
    )


def test_gene_sets_files_and_graphs_that_match_nothing(fitted, tmp_path, caplog):
    (tmp_path / "sets.gmt").write_text("module\t\tA\tB\tC\tD\nabsent\t\tX\tY\n")
    (tmp_path / "one.sif").write_text("A pp B C D\nB pp C D\nC pp D\n")
    table = cm.compare_graphs(fitted(), tmp_path / "sets.gmt")
    assert table.loc["absent", ["log_bayes_factor", "edges"]].tolist() == [0, 0]
    assert "No edge of 'absent'" in caplog.text
    for same in MODULE, tmp_path / "one.sif", adjacency(MODULE):
        assert cm.compare_graphs(fitted(), {"module": same}).equals(table.loc[["module"]])
    points = cm.plots.graph_evidence(table).collections[-1].get_offsets()
    assert points[:, 0].tolist() == table["log_bayes_factor"].tolist()


def test_the_g_prior_model():
    fit = cm.fit_gprior(
        cohort(), **OPTIONS, graph=MODULE, draws=2000, chains=1, random_seed=1, progressbar=False
    )
    row = cm.compare_graphs(fit, draws=800).iloc[0]
    [stated] = re.findall(r"none is about ([\d.]+\d|\d)", " ".join(fit.context.prior_notes))
    assert np.log(float(stated)) == pytest.approx(row["log_bayes_factor"], abs=0.4)


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        (None, "no graph of its own"),
        ([MODULE], "a dict of graphs"),
        ({"ids": nx.Graph([("1", "2")])}, "Graph 'ids': None of the graph's 1 edge"),
        ({"it": np.eye(3)}, "Graph 'it': The graph's matrix"),
        ({"it": cm.dependence_graph}, "is a function"),
    ],
)
def test_bad_candidates(fitted, graphs, message):
    with pytest.raises(cm.InputError, match=message):
        cm.compare_graphs(fitted(), graphs)


def test_a_random_prior_is_refused(fitted):
    fit = replace(fitted(), context=replace(fitted().context, prior=None))
    with pytest.raises(cm.InputError, match="a and b are numbers"):
        cm.compare_graphs(fit, {"it": nx.complete_graph(FEATURES)})
