import numpy as np
import pandas as pd
import pytest

from pymc_coxmrf.errors import InputError
from pymc_coxmrf.study.graph import coexpression
from pymc_coxmrf.study.graph.coexpression import coexpression_graph
from tests.io.graphs.samples import edges_of


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    values = np.repeat(rng.normal(size=(60, 4)), 6, axis=1) + 0.7 * rng.normal(size=(60, 24))
    return pd.DataFrame(values * rng.choice([-1, 1], 24)).add_prefix("G")


@pytest.mark.parametrize("neighbours", [2, 100])
def test_agrees_with_the_dense_correlation_matrix(frame, monkeypatch, neighbours):
    monkeypatch.setattr(coexpression, "BLOCK_CELLS", 5 * 24)
    strength = frame.corr("spearman").abs()
    expected = {
        tuple(sorted((gene, partner))): value
        for gene in frame
        for partner, value in strength[gene].drop(gene).nlargest(neighbours).items()
        if value >= 0.6
    }
    assert len(expected) > 20
    assert edges_of(coexpression_graph(frame, neighbours=neighbours)) == pytest.approx(expected)


def test_order_and_scale_do_not_matter_even_with_ties(frame):
    frame = frame.assign(copy=frame["G0"], again=frame["G0"])
    shuffled = np.exp(frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2))
    assert edges_of(coexpression_graph(shuffled, neighbours=1)) == pytest.approx(
        edges_of(coexpression_graph(frame, neighbours=1))
    )


def test_gaps_and_constant_columns(frame):
    gappy = frame["G0"].where(frame.index > 1)
    graph = coexpression_graph(frame.assign(gappy=gappy, flat=1, empty=np.nan, rare=gappy[:25]))
    assert graph.edges["G0", "gappy"]["weight"] > 0.9
    assert [graph.degree[name] for name in ("flat", "empty", "rare")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ({"OS_MONTHS": 1.0}, {}, "look like outcomes.*'OS_MONTHS'"),
        ({"stage": "II"}, {}, "not numeric: 'stage'"),
        ({"G1": np.inf}, {}, "infinite values: 'G1'"),
        ({}, {"min_correlation": 0.99}, "Lower min_correlation"),
        ({}, {"min_correlation": 0}, "must be above 0"),
        ({}, {"neighbours": 0}, "whole number"),
    ],
)
def test_bad_input(frame, extra, options, message):
    with pytest.raises(InputError, match=message):
        coexpression_graph(frame.assign(**extra), **options)
