import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pymc_coxmrf.sampling.kernels import vectors


@given(arrays(float, st.integers(0, 40), elements=st.floats(-300, 300)))
def test_exp_and_log_are_accurate_over_their_whole_range(values):
    result = np.empty_like(values)
    vectors.exp_into(result, values)
    np.testing.assert_allclose(result, np.exp(values), rtol=1e-13)
    for value in np.exp(values):
        np.testing.assert_allclose(
            vectors.dot_log(np.ones(1), np.array([value])), np.log(value), 1e-14, 1e-15
        )


@given(st.integers(0, 11), st.integers(1, 40))
def test_matrix_products_agree_with_numpy(count, length):
    rng = np.random.default_rng(0)
    rows, scales, vector = rng.normal(size=(count, length)), rng.normal(size=count), rng.normal(size=length)
    products, total = np.empty(count), vector.copy()
    vectors.dot_rows(products, rows, vector)
    vectors.add_rows(total, scales, rows)
    np.testing.assert_allclose(products, rows @ vector, atol=1e-12)
    np.testing.assert_allclose(total, vector + scales @ rows, atol=1e-12)
