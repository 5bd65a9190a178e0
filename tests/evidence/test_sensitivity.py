from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, logit

import pymc_coxmrf as cm
from pymc_coxmrf.evidence import sensitivity
from pymc_coxmrf.mrf.fixed_prior import MRFPrior
from pymc_coxmrf.mrf.reweighting import Sample
from tests.evidence.enumeration import MODULE, adjacency, log_prior, pips


def exact_columns():
    graph = adjacency(MODULE)
    own = cm.calibrate(graph, 1)
    return {
        ("as fitted", ""): pips(log_prior(*own)),
        **{
            ("expected features", f"{k:g}"): pips(log_prior(*cm.calibrate(graph, k)))
            for k in (0.2, 0.5, 2, 5)
        },
        **{("slab width", f"×{factor:g}"): pips(log_prior(*own), 0.5 * factor) for factor in (0.5, 2)},
        ("graph", "none"): pips(log_prior(logit(0.1))),
        ("graph", "×0.5"): pips(log_prior(*cm.calibrate(own.graph, 1, b=own.b / 2))),
    }


@pytest.mark.parametrize("fewest", [400, np.inf], ids=["reweighted where possible", "all refitted"])
def test_every_column_agrees_with_enumeration(fitted, monkeypatch, fewest):
    monkeypatch.setattr(sensitivity, "_FEWEST_EFFECTIVE", fewest)
    table, expected = cm.prior_sensitivity(fitted("module")), exact_columns()
    assert list(table.columns.droplevel("method")) == list(expected)
    for name, column in table.items():
        assert abs(column - expected[name[:2]]).max() < 3 * sensitivity.LARGEST_ERROR, name
    reweighted = {name[0] for name in table if name[2] == "reweighted"}
    assert reweighted == (set() if np.isinf(fewest) else {"expected features", "slab width"})


def test_rows_plot_and_a_fit_without_its_model(fitted, caplog):
    table = cm.prior_sensitivity(fitted(), top=1)
    assert table.index[0] == fitted().summary().index[0]
    assert 1 < len(table) < 10
    assert "graph" not in table.columns.get_level_values("setting")
    np.testing.assert_array_equal(cm.plots.sensitivity(table).images[0].get_array(), table)
    methods = cm.prior_sensitivity(replace(fitted(), model=None)).columns.get_level_values("method")
    assert set(methods) == {"fitted", "reweighted"}
    assert "need the fit's model=" in caplog.text


def test_even_weights_are_not_trusted_when_sure_features_lose_their_support():
    prior = cm.calibrate(adjacency(MODULE), 0.1)
    always = Sample(prior, csr_array(np.tile(np.arange(10) < 4, (1000, 1)).astype(float)))
    plain = MRFPrior(np.full(10, logit(0.01)), 0.0, prior.graph)
    support = prior.a[0] + 6 * prior.b - plain.a[0]
    assert expit(support) > 0.9
    assert sensitivity._withdrawn(always, plain) == pytest.approx(support)
