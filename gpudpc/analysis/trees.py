"""Tree clustering: SciPy's linkages, and the within-groups one that it lacks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import is_valid_y, squareform

from gpudpc.analysis import LINKAGES
from gpudpc.backends.arrays import Floats, Ints
from gpudpc.errors import InputError


def linkage(distances: ArrayLike, method: str) -> Floats:
    """The tree of condensed distances (as from `pdist`), in SciPy's linkage form.

    "within" merges the two groups whose union has the smallest mean distance over all its pairs.
    """
    condensed = np.asarray(distances, dtype=np.float64)
    if method not in LINKAGES:
        raise InputError(f"the linkage must be one of {', '.join(LINKAGES)}, not {method!r}")
    if not (condensed.size and is_valid_y(condensed)):
        raise InputError(f"expected condensed distances, got an array of shape {condensed.shape}")
    if not 0 <= condensed.min() <= condensed.max() < np.inf:
        raise InputError("distances must be finite and not negative")
    if method == "within":
        return _within_groups(squareform(condensed))
    return hierarchy.linkage(condensed, method)


def cut(tree: Floats, n_clusters: int) -> Ints:
    """Labels from 0, with the last merges undone. Rows at distance 0 are never parted."""
    # By step and not by height: tied heights would give fewer clusters than were asked for.
    steps = tree.copy()
    steps[:, 2] = np.cumsum(tree[:, 2] > 0)
    last_kept = max(steps[-1, 2] - n_clusters + 1, 0)
    return hierarchy.fcluster(steps, last_kept, "distance").astype(np.int64) - 1


def schedule(tree: Floats, rows: Ints | None = None) -> dict[str, NDArray[Any]]:
    """The merges in order, as columns. A group goes by the number of its first row.

    `rows` are the leaves' row numbers, ascending, if the tree is of a sample.
    """
    count = len(tree) + 1
    names = list(range(count) if rows is None else rows)
    joined = []
    for left, right in tree[:, :2].astype(int):
        joined.append(sorted([names[left], names[right]]))
        names.append(joined[-1][0])
    first, second = np.array(joined).T
    step = np.arange(1, count)
    return {
        "step": step,
        "first": first,
        "second": second,
        "distance": tree[:, 2],
        "size": tree[:, 3].astype(np.int64),
        "clusters": count - step,
    }


def _within_groups(between: Floats) -> Floats:
    """Overwrites `between`, which comes to hold the sums of distances between groups.

    A merge can bring a group closer to a third, which rules out nearest-neighbour chains. Instead
    each group remembers its best partner among the older groups. When that partner is merged away,
    the cost stays as a lower bound, and is worked out again only if it becomes the smallest.
    """
    count = len(between)
    node = np.arange(count)  # the group in each slot; later groups have higher numbers
    slot_of = dict(enumerate(range(count)))  # of the groups that are not yet merged
    size, inside = np.ones(count), np.zeros(count)
    cost, partner = np.full(count, -np.inf), np.full(count, -1)
    tree = np.empty((count - 1, 4))

    for step in range(count - 1):
        while partner[slot := int(cost.argmin())] not in slot_of:
            union = size + size[slot]
            means = (inside + inside[slot] + between[slot]) / (union * (union - 1) / 2)
            means[node >= node[slot]] = np.inf
            best = means.argmin()
            cost[slot], partner[slot] = means[best], node[best]
        other = slot_of.pop(partner[slot])
        del slot_of[node[slot]]
        tree[step] = node[other], node[slot], cost[slot], size[slot] + size[other]

        inside[slot] += inside[other] + between[slot, other]
        size[slot] += size[other]
        between[slot] += between[other]
        between[:, slot] = between[slot]
        node[slot], slot_of[count + step] = count + step, slot
        cost[slot] = -np.inf
        inside[other] = cost[other] = np.inf

    # The heights never fall, but for rounding.
    tree[:, 2] = np.maximum.accumulate(tree[:, 2])
    return tree
