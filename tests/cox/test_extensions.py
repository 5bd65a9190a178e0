"""Ordinary PyMC around the blocks, against weighted prior draws or enumeration."""

import arviz as az
import networkx as nx
import numpy as np
import pymc as pm
import pytest

import pymc_coxmrf as cm
from pymc_coxmrf.families import choose_steps
from tests import oracle
from tests.problems import (
    OUTCOME,
    PATH,
    QUIET,
    assert_mean,
    clique,
    cohort,
    mrf_probabilities,
    small_model,
    table,
)

X = oracle.standardised(table()[["x001", "x002", "x003"]])
SIZE = (oracle.DRAWS, 1)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def run(model, **options):
    return cm.sample(model, **{"draws": 3000, "tune": 500} | QUIET | options)


class LogNormal:
    """A prior specification, as pymc-extras makes them."""

    def __init__(self, median, sd):
        self.mean, self.sd = np.log(median), sd

    def create_variable(self, name):
        return pm.LogNormal(name, self.mean, self.sd)


def test_hyperpriors_on_the_scales_and_the_baseline(rng):
    # c is below 1, and the slab narrower than the spike, about one time in six.
    priors = {"tau": LogNormal(0.3, 0.5), "c": LogNormal(1.6, 0.5), "a0": LogNormal(30.0, 0.5)}
    # Few patients, since weighted prior draws cannot follow a posterior that moves far in eleven dimensions.
    frame = table().head(18)
    eta, kappa = oracle.weibull(frame["time"].to_numpy(), frame["event"].to_numpy())
    priors |= {"eta": LogNormal(eta, 0.3), "kappa": LogNormal(kappa, 0.2)}
    drawn = {name: rng.lognormal(prior.mean, prior.sd, SIZE) for name, prior in priors.items()}
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma, drawn["tau"], drawn["tau"] * drawn["c"])
    predictor = beta @ oracle.standardised(frame[["x001", "x002", "x003"]]).T
    weights = oracle.log_likelihood(frame, predictor, drawn["a0"], (drawn["eta"], drawn["kappa"]))
    fit = run(small_model(frame, priors=priors))
    oracle.assert_matches(fit.idata.posterior, weights, gamma=gamma, beta=beta, **drawn)
    assert "CoxMRFStep for gamma, beta, h" in fit.context.step_notes[0]
    assert "RescalingStep for c, tau" in fit.context.step_notes[0]


def test_one_spike_for_each_layer_mixes_among_many_features(rng):
    frame, layer = cohort(np.zeros(60), patients=15), np.arange(60) % 2
    tau = np.abs(rng.normal(0, [0.1, 0.3], (oracle.DRAWS, 2)))
    gamma = rng.random((oracle.DRAWS, 60)) < 1 / (1 + np.exp(4))
    beta = oracle.draw_beta(rng, gamma, tau[:, layer], 1.0)
    weights = oracle.log_likelihood(frame, beta @ oracle.standardised(frame.iloc[:, :60]).T)
    with pm.Model() as model:
        priors = cm.Priors(a=-4, tau=pm.HalfNormal("tau", [0.1, 0.3])[layer], slab_sd=1.0, a0=2.0)
        cm.build_model(frame, **OUTCOME, priors=priors)
    posterior = run(model).idata.posterior
    oracle.assert_matches(posterior, weights, tau=tau, model_size=gamma.sum(axis=1))
    assert az.ess(posterior, var_names="tau")["tau"].min() > 400


def test_a_frailty_is_sampled_saved_and_asked_for(rng, tmp_path):
    centre = np.arange(40) % 3
    gamma, frailty = oracle.draw_gamma(rng), rng.normal(0, 0.5, (oracle.DRAWS, 3))
    beta = oracle.draw_beta(rng, gamma)
    weights = oracle.log_likelihood(table(), beta @ X.T + frailty[:, centre])
    run(small_model(offset=lambda study: pm.Normal("frailty", 0, 0.5, shape=3)[centre])).save(
        tmp_path / "fit.nc"
    )
    fit = cm.load(tmp_path / "fit.nc")
    oracle.assert_matches(fit.idata.posterior, weights, gamma=gamma, beta=beta, frailty=frailty)
    with pytest.raises(cm.InputError, match="offset="):
        fit.predict_risk(table())
    own = fit.idata.posterior["frailty"].to_numpy()[..., centre]
    added = fit.predict_risk(table(), offset=own) - fit.predict_risk(table(), offset=0)
    np.testing.assert_allclose(added, own.mean(axis=(0, 1)), atol=0.05)


@pytest.mark.parametrize("name", ["gamma", "beta", "h"])
def test_a_term_on_a_block_variable_is_honoured(rng, name, caplog):
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma)
    weights = oracle.log_likelihood(table(), beta @ X.T, extra_rate=15.0 * (name == "h"))
    with small_model() as model:
        if name == "gamma":
            pm.Potential("own", -2.0 * model["gamma"][0] * model["gamma"][1] + model["gamma"][2])
            weights += -2.0 * gamma[:, 0] * gamma[:, 1] + gamma[:, 2]
        elif name == "beta":
            pm.Normal("own", model["beta"][2], 0.2, observed=0.4)
            weights -= 0.5 * ((beta[:, 2] - 0.4) / 0.2) ** 2
        else:
            pm.Potential("own", -15.0 * model["h"].sum())
        step = {"gamma": cm.IndicatorStep, "beta": cm.CoefficientStep, "h": cm.BaselineStep}[name]
        with pytest.raises(cm.InputError, match="'own' depends on it"):
            step()
    oracle.assert_matches(
        run(model, draws=6000 if name == "beta" else 3000).idata.posterior, weights, gamma=gamma, beta=beta
    )
    assert caplog.text.count(f"{name} is sampled by PyMC's slower") == 1


@pytest.mark.parametrize("graph", [PATH, 0 * PATH], ids=["path", "no edges"])
def test_learned_b_with_a_regressed_on_an_annotation(rng, graph):
    annotation = np.array([1.0, 0.0, -1.0])
    b, slope = rng.uniform(0, 1.5, SIZE), rng.normal(0, 1, SIZE)
    gamma = oracle.draw_gamma(rng, -1.5 + slope * annotation, b, graph)
    beta = oracle.draw_beta(rng, gamma)
    with pm.Model() as model:
        small_model(
            graph=graph, priors={"a": -1.5 + pm.Normal("slope") * annotation, "b": pm.Uniform("b", 0, 1.5)}
        )
    fit = run(model)
    oracle.assert_matches(
        fit.idata.posterior, oracle.log_likelihood(table(), beta @ X.T), gamma=gamma, b=b, slope=slope
    )
    np.testing.assert_allclose(fit.summary()["prior_pip"].sort_index(), gamma.mean(axis=0), atol=0.05)


def twelve_indicators(graph):
    with pm.Model(coords={"feature": range(12)}) as model:
        cm.Indicators("gamma", -2.0, pm.Uniform("b", 0, 1), graph)
    return model


def test_without_data_the_posterior_of_b_is_its_prior():
    with twelve_indicators(nx.to_numpy_array(nx.wheel_graph(12))):
        b = pm.sample(15_000, tune=500, compute_convergence_checks=False, **QUIET).posterior["b"]
    assert_mean(np.stack([b, b**2, b < 0.2], axis=-1), [1 / 2, 1 / 3, 0.2])


@pytest.mark.parametrize("exchange", [True, False], ids=["exchange", "PyMC's Metropolis"])
def test_b_given_the_indicators_matches_enumeration(exchange):
    graph, gamma = nx.to_numpy_array(nx.wheel_graph(12)), np.repeat([1, 0], 6).astype("int8")
    grid = np.linspace(0, 1, 201)
    density = mrf_probabilities(-2.0, grid[:, None], graph)[:, int("".join(map(str, gamma)), 2)]
    with pm.observe(twelve_indicators(graph), {"gamma": gamma}) as model:
        step = None if exchange else pm.Metropolis([model["b"]], compile_kwargs={"mode": "FAST_COMPILE"})
        draws = 4000 if exchange else 400
        b = pm.sample(draws, tune=100, step=step, compute_convergence_checks=False, **QUIET).posterior["b"]
    assert_mean(b, grid @ density / density.sum())


def test_learned_b_tells_a_helpful_graph_from_a_shuffled_one():
    frame, draws = cohort([0.6] * 6 + [0] * 30), []
    helpful = np.kron(np.eye(6), clique(6, 6))
    for graph in (helpful, np.kron(clique(6, 6), np.eye(6))):
        with pm.Model() as model:
            cm.build_model(frame, **OUTCOME, graph=graph, priors=cm.Priors(a=-2.5, b=pm.Uniform("b", 0, 0.6)))
        draws.append(run(model, draws=1200, tune=200).idata.posterior["b"].to_numpy())
    # The helpful graph raises b above its prior mean, and the shuffled one lowers it.
    for sign, b in zip([1, -1], draws, strict=True):
        assert sign * (b.mean() - 0.3) > 4.5 * az.mcse(b)


def test_a_discrete_b_is_refused():
    with pm.Model(coords={"feature": range(3)}), pytest.raises(cm.InputError, match="continuous"):
        cm.Indicators("gamma", -2.0, 0.5 * pm.Bernoulli("b", 0.5), PATH)


@pytest.mark.parametrize("lower", [0.3, -3], ids=["in the prior", "only in the posterior"])
def test_a_b_at_which_the_prior_cannot_be_simulated_is_refused(lower):
    # Its hubs hold each other on, but are too loosely tied to the leaves to switch with them.
    graph = nx.to_scipy_sparse_array(nx.complete_bipartite_graph(10, 400))
    with pm.Model(coords={"feature": range(410)}) as model:
        cm.Indicators("gamma", -8.0, pm.Uniform("b", lower, 0.4), graph)
    model = pm.observe(model, {"gamma": (np.arange(410) < 118).astype("int8")})
    with pytest.raises(cm.InputError, match="modes that no simulation crosses"):
        pm.sample(5, tune=1000 * (lower < 0), model=model, **QUIET)


def test_the_exchange_move_sees_terms_behind_a_transform(rng):
    with pm.Model(coords={"feature": range(3)}) as model:
        b = pm.Uniform("b", 0.1, 1)
        pm.Normal("reading", pm.Uniform("x", 0, b), 0.1, observed=0.7)
        cm.Indicators("gamma", -1.0, b, PATH)
        steps = choose_steps(model)
        posterior = pm.sample(2000, tune=300, step=steps, compute_convergence_checks=False, **QUIET).posterior
    assert len(model.potentials) == 2
    b = rng.uniform(0.1, 1, oracle.DRAWS)
    oracle.assert_matches(posterior, -0.5 * ((rng.uniform(0, b) - 0.7) / 0.1) ** 2, b=b)


def test_do_fixes_a_variable(rng):
    gamma = np.broadcast_to([1, 0, 1], (oracle.DRAWS, 3))
    beta = oracle.draw_beta(rng, gamma)
    fit = run(pm.do(small_model(), {"gamma": gamma[0].astype("int8")}))
    oracle.assert_matches(fit.idata.posterior, oracle.log_likelihood(table(), beta @ X.T), beta=beta)
    assert fit.select() == ["x001", "x003"]


def test_do_cannot_leave_the_potential_informing_b():
    with pm.Model() as model:
        small_model(priors={"b": pm.Uniform("b", 0, 1)})
    with pytest.raises(cm.InputError, match=r"pm\.observe"):
        pm.sample(model=pm.do(model, {"gamma": np.ones(3, "int8")}))


def test_changed_data_reach_a_step_that_was_built_before(rng):
    study = cm.prepare(table(), **OUTCOME, graph=PATH)
    with pm.Model(coords=study.coords) as model:
        gamma = cm.Indicators("gamma", pm.Data("a", 2.0), 0.4, study.graph)
        predictor = pm.math.dot(pm.Data("X", study.features), cm.SpikeSlab("beta", gamma, tau=0.0375, c=20))
        cm.GroupedCox("outcome", predictor, cm.GammaProcess("h", study, 2.0), study)
        step = cm.CoxMRFStep()
        pm.set_data({"a": -1.5, "X": -X[:, ::-1]})
    gamma = oracle.draw_gamma(rng)
    beta = oracle.draw_beta(rng, gamma)
    fit = run(model, step=step)
    oracle.assert_matches(
        fit.idata.posterior, oracle.log_likelihood(table(), -beta @ X[:, ::-1].T), gamma=gamma, beta=beta
    )
    assert fit.context.unscaled
