"""The error bound under a model of tensor cores, whose rounding the interpreter lacks.

They align a few exact products and the running sum to the largest of them, cut off the low bits,
add, and cut the sum to float32. Fasi et al., PeerJ Computer Science 7:e330, study this.
"""

import numpy as np
import pytest

from tests.pairs.spaces import space_of
from tests.pairs.test_bounds import KINDS, exact_values

# By compute capability: the products in one addition, and the bits kept beyond float32's.
MODELS = {80: (8, 1), 90: (16, 2)}
ROWS = 24


def one_large(rng, shape):
    """The worst case: every other product is so small beside the first that it is cut off."""
    rows = 7e-4 * rng.random(shape) + (np.arange(shape[1]) == 0) * rng.uniform(1, 1.1, shape)
    return rows * np.resize([1, -1], (shape[0], 1))


def cut(values, largest, bits):
    step = np.ldexp(1.0, np.frexp(largest)[1] - bits)
    return np.trunc(values / step) * step


def tensor_core(left, right, total, group, extra):
    for start in range(0, len(right), group):
        products = left.T[start : start + group, :, None] * right[start : start + group, None]
        terms = np.concatenate([products, total[None]])
        total = cut(terms, np.abs(terms).max(axis=0), 24 + extra).sum(axis=0)
        total = cut(total, total, 24)
    return total


@pytest.fixture(params=MODELS)
def modelled(request, interpreter, monkeypatch):
    def dot(a, b, c, *_):
        parts = a.data[:ROWS], b.data[:, :ROWS], c.data[:ROWS, :ROWS]
        out = np.zeros_like(c.data)
        out[:ROWS, :ROWS] = tensor_core(*map(np.float64, parts), *MODELS[request.param])
        return type(c)(out, c.dtype)

    monkeypatch.setattr(interpreter.builder, "create_dot", dot)
    return interpreter.backend(request.param)


def share_of_bound(X, backend):
    with space_of(X.astype(np.float32), backend) as space:
        exact, everything = exact_values(space), slice(0, len(X))
        operand, precision = (
            space.geometry.reference_operand(backend, everything),
            space.geometry.precisions[0],
        )
        values = backend.kernels.values(operand.tile(everything, precision))
        return np.max(np.abs(values - exact) / operand.error(precision).at(exact))


@pytest.mark.parametrize("d", [2, 16, 32, 64, 768])
def test_tensor_cores_keep_within_the_bound(modelled, d):
    for kind, make in {**KINDS, "one large": one_large}.items():
        assert 0 < share_of_bound(make(np.random.default_rng(d), (ROWS, d)), modelled) < 1, kind


def test_one_long_sum_on_tensor_cores_would_not():
    """Why the product adds up its steps outside them."""
    row = np.random.default_rng(0).normal(size=(1, 4096)).astype(np.float16).astype(np.float64)
    error = tensor_core(row, row.T, np.zeros((1, 1)), *MODELS[90]).item() / np.sum(row**2) - 1
    assert 2 * -error > np.finfo(np.float32).eps * (8 + 2 * 64)
