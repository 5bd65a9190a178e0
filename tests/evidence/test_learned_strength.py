import numpy as np
import pymc as pm
import pytest
from scipy.special import logsumexp

import pymc_coxmrf as cm
from tests.evidence.enumeration import (
    FEATURES,
    MODULE,
    OPTIONS,
    SUBSETS,
    adjacency,
    cohort,
    log_evidence,
    log_prior,
    pips,
)

LEARN = {"b": "learn", "expected_features": 0.3}


def rungs_and_mixture(fit):
    rungs = np.array([log_prior(*rung) for rung in fit.context.prior.rungs])
    return rungs, logsumexp(rungs, axis=0) - np.log(3)


def test_every_rung_expects_as_many_features_and_the_top_one_has_them_in_the_graph(fitted):
    rungs, mixture = rungs_and_mixture(fitted("module", **LEARN))
    inclusion = np.exp(rungs) @ SUBSETS
    np.testing.assert_allclose(inclusion.sum(axis=1), 0.3, rtol=0.2)
    np.testing.assert_allclose(inclusion[2, 4:], 0.003)
    prior_pip = fitted("module", **LEARN).summary()["prior_pip"][FEATURES]
    np.testing.assert_allclose(prior_pip, np.exp(mixture) @ SUBSETS, rtol=0.15)


@pytest.mark.parametrize("graph", ["module", "wrong"])
def test_the_posterior_agrees_with_enumeration(fitted, graph):
    fit = fitted(graph, **LEARN)
    (rungs, mixture), summary = rungs_and_mixture(fit), fit.summary().loc[FEATURES]
    assert (abs(summary["pip"] - pips(mixture)) < 4.5 * summary["pip_mcse"] + 0.005).all()
    evidence = np.exp([log_evidence(rung) - log_evidence(mixture) for rung in rungs]) / 3
    [note] = [note for note in fit.context.prior_notes if "graph's strengths" in note]
    stated = [float(word.rstrip("%,.")) / 100 for word in note.split() if "%" in word]
    np.testing.assert_allclose(stated, evidence, atol=0.05)
    assert not fit.context.step_notes


def test_the_density_and_the_prior_draws_are_the_mixture(fitted):
    fit = fitted("module", **LEARN)
    mixture, density = rungs_and_mixture(fit)[1], fit.model.compile_logp(fit.model["gamma_mrf"])
    point, chosen = fit.model.initial_point(0), [0, 1, 512, 768, 960, 1023]
    found = [density(point | {"gamma": SUBSETS[row].astype(np.int8)}) - np.log(3) for row in chosen]
    np.testing.assert_allclose(found, mixture[chosen], atol=0.05)
    draws = pm.draw(fit.model["gamma"], 4000, random_seed=1)
    np.testing.assert_allclose(draws.mean(axis=0), np.exp(mixture) @ SUBSETS, atol=0.014)


def test_saving_comparing_and_sensitivity(fitted, tmp_path):
    fit = fitted("module", **LEARN)
    fit.save(tmp_path / "fit.nc")
    assert cm.load(tmp_path / "fit.nc").summary().equals(fit.summary())
    rungs, _ = rungs_and_mixture(fit)
    table = cm.compare_graphs(fit, draws=800)
    for name, rung in {"calibrated": rungs[1], "concentrated": rungs[2]}.items():
        estimate, error = table.loc[name, ["log_bayes_factor", "mcse"]]
        assert abs(estimate - log_evidence(rung) + log_evidence(rungs[0])) < 4.5 * error
    table = cm.prior_sensitivity(fit)["graph"].droplevel("method", axis=1)
    for name, rung in zip(["none", "calibrated", "concentrated"], rungs, strict=True):
        assert abs(table[name] - pips(rung)).max() < 0.09


def test_the_g_prior_model_learns_it_too():
    sampling = {"draws": 3000, "chains": 1, "random_seed": 1, "progressbar": False}
    fit = cm.fit_gprior(cohort(), **OPTIONS, graph=MODULE, priors=cm.GPriors(**LEARN), **sampling)
    top, draws = fit.context.prior.rungs[2], fit.idata["posterior"]["gamma"].to_numpy()[0]
    fixed = cm.GPriors(a=top.a, b=top.b)
    other = cm.fit_gprior(cohort(), **OPTIONS, graph=top.graph, priors=fixed, **sampling)
    # The draws under the top rung alone, reweighted to the mixture.
    rungs, mixture = rungs_and_mixture(fit)
    rows = other.idata["posterior"]["gamma"].to_numpy()[0] @ 2 ** np.arange(10)[::-1]
    expected = np.average(SUBSETS[rows], axis=0, weights=np.exp(mixture - rungs[2])[rows])
    np.testing.assert_allclose(draws.mean(axis=0), expected, atol=0.08)


@pytest.mark.parametrize("design", ["layers", "subgroups"])
def test_ties_across_layers_and_subgroups_put_no_feature_in_the_graph(design):
    """Of 20 features the module's are 8. The other 12 keep a tenth of 0.3 / 20."""
    table = cohort().assign(site=["x", "y"] * 35).rename("P{}".format).rename_axis("patient_id")
    genes = table[FEATURES]
    other = genes[::-1].set_axis(genes.index)
    given = {"subgroups": "site"}
    if design == "layers":
        table, given = table[["time", "event", "age"]], {"layers": {"rna": genes, "protein": other}}
    sampling = {"draws": 100, "chains": 1, "random_seed": 1, "progressbar": False}
    fit = cm.fit(table, **OPTIONS, **given, graph=MODULE, priors=cm.Priors(**LEARN), **sampling)
    inside = fit.context.recipe.features["label"].isin(MODULE).to_numpy()
    inclusion = fit.context.prior.rungs[2].simulate(20_000).inclusion
    np.testing.assert_allclose(inclusion[~inside].mean(), 0.0015, rtol=0.1)
    np.testing.assert_allclose(inclusion[inside].sum(), 0.3 - 12 * 0.0015, rtol=0.25)
    row = cm.compare_graphs(fit, {"it": MODULE}, draws=100).iloc[0]
    assert row[["prior", "nodes", "edges"]].tolist() == ["concentrated", 8, 12]


def test_without_a_graph_there_is_nothing_to_learn(fitted):
    assert fitted(None, b="learn").summary().equals(fitted().summary())


@pytest.mark.parametrize("priors", [{"b": "strong"}, {"b": "learn", "a": -3}])
def test_bad_settings(priors):
    with pytest.raises(cm.InputError, match='a number or "learn"'):
        cm.build_model(cohort(), **OPTIONS, graph=adjacency(MODULE), priors=cm.Priors(**priors))
