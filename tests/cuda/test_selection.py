import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gpudpc.backends.cuda.selection import smallest


@given(
    width=st.integers(1, 700),
    count=st.integers(1, 40),
    levels=st.sampled_from([2, 50, 10**6]),
    finite=st.sampled_from([0.005, 0.1, 1]),
    transposed=st.booleans(),
)
@example(width=300, count=257, levels=50, finite=1, transposed=False)
@example(width=699, count=8, levels=50, finite=0.005, transposed=True)
@example(width=700, count=30, levels=2, finite=1, transposed=True)
def test_smallest_equals_a_sort(width, count, levels, finite, transposed):
    rng, count = np.random.default_rng(width), min(count, width)
    values = np.where(
        rng.random((9, width)) < finite, rng.integers(levels, size=(9, width)), np.inf
    )
    values = np.asfortranarray(values) if transposed else values
    values.flags.writeable = False
    found, columns = smallest(np, values, count)
    assert_array_equal(np.sort(found), np.sort(values)[:, :count])
    for row, kept, at in zip(values, found, columns, strict=True):
        at = at[np.isfinite(kept)]
        assert len(set(at)) == len(at)
        assert_array_equal(row[at], kept[np.isfinite(kept)])
