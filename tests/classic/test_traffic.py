"""A classic fit leaves its partial results on the device, however many tiles it has."""

import numpy as np
import pytest

from gpudpc.backends.choose import choose
from gpudpc.pairs.ivf.lists import InvertedLists
from gpudpc.peaks.classic.density import KernelSums, sweep_density
from gpudpc.peaks.parents import nearest_denser_in_lists
from tests import emulator
from tests.pairs.spaces import space_of

X = np.random.default_rng(0).normal(size=(600, 8)).astype(np.float32)


def traffic_of(list_count):
    lists, gaps = InvertedLists.runs(len(X), list_count), np.zeros((list_count, list_count))
    kernel = KernelSums("gaussian", (0.1,), tuple(lists.edges.tolist()), None, 1e-4)
    with (
        emulator.running() as cupy,
        space_of(cupy.asarray(X), choose("cupy:generic", 0, 0), memory="2GB") as space,
        emulator.counting() as traffic,
    ):
        sums, bounds = sweep_density(space, lists, gaps, kernel)
        nearest_denser_in_lists(space, lists, bounds, cupy.argsort(-sums[0]))
    return traffic


@pytest.mark.slow
def test_waits_and_copies_do_not_grow_with_tiles():
    few, many = traffic_of(2), traffic_of(12)
    assert many.launches > 4 * few.launches
    assert not many.over(waits=40, to_device=20 * len(X), to_host=24 * len(X))
