"""Rows far closer to one another than to any other, found from their neighbour lists."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.indexing import take
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.space import Space

# Near-duplicates lie within this share of the usual length between two rows; or, among rows
# that are that close anyway, within the next.
_NEAR = 1e-4, 1e-6, 1e-8
# Fewer groups than this are not duplicates but clusters, however far apart.
_MIN_GROUPS = 4
# A tight group's next neighbour is this many times as far as its last member.
_JUMP = 3.0
_TIGHT_SHARE = 0.7  # of rows with such a jump; on a line, chance gives 0.44
_ROUNDING = 4  # in units of the last place
_SAMPLE = 256


def near_duplicates(space: Space, indices: Array, distances: Array, power: float) -> Ints | None:
    """The first row of each row's group, or None if no two rows are that close.

    `power` turns the metric's distances into lengths.
    """
    size = len(space)
    usual = random_distances(space)
    if usual.max() <= _rounding(space):
        return np.zeros(size, np.int64)
    first = rows = np.arange(size)
    for share in _NEAR:
        limit = float(np.median(usual)) * share ** (1 / power)
        found, rows = _groups_within(space, indices, distances, rows, limit, _JUMP ** (1 / power))
        first = np.minimum(first, found)
    return first if _MIN_GROUPS <= np.count_nonzero(first == np.arange(size)) < size else None


def _groups_within(
    space: Space, indices: Array, distances: Array, rows: Ints, limit: float, jump: float
) -> tuple[Ints, Ints]:
    """Groups of these rows that lie within `limit`, and the rows too crowded to tell."""
    size = len(space)
    if len(rows):
        rows = np.intersect1d(
            rows, to_host(space.backend.xp.nonzero(distances[:, 0] <= limit)[0]), True
        )
    if not len(rows):
        return np.arange(size), rows
    listed, lengths = (to_host(take(part, rows)) for part in (indices, distances))
    first = _components(size, rows, listed, lengths <= limit)
    # Crowded rows chain into wide groups, or have others just outside; neither are duplicates.
    crowded = np.any((lengths > limit) & (lengths < limit * jump), axis=1)
    crowded[~crowded] = _distances(space, rows[~crowded], first[rows[~crowded]]) > limit
    crowded = np.isin(first, first[rows[crowded]])
    return np.where(crowded, np.arange(size), first), np.flatnonzero(crowded)


def tight_groups(space: Space, indices: Array, distances: Array, power: float) -> Ints | None:
    """The first row of each row's group, if most rows are in groups smaller than their lists."""
    sample = to_host(distances[:: 1 + len(space) // _SAMPLE, :])
    if np.mean(_before_jump(sample, power) > 0) <= _TIGHT_SHARE:
        return None
    listed, lengths = to_host(indices), to_host(distances)
    members, rows = _before_jump(lengths, power), np.arange(len(listed))
    # A row with no jump of its own, or only an early one by chance, goes by the typical one.
    limit = np.sqrt(lengths[rows, members - 1]) * np.sqrt(lengths[rows, members])
    unsure = 2 * members < np.median(members)
    limit[unsure] = np.median(limit[~unsure])
    first = _components(
        len(rows), rows, listed, lengths <= np.minimum(limit[:, None], limit[listed])
    )
    sizes = np.bincount(first)[first]
    return first if first.any() and np.mean(sizes > 1) > 0.5 else None


def random_distances(space: Space) -> Floats:
    """Between a sample of pairs of different rows."""
    rng, size = np.random.default_rng(0), len(space)
    first, step = rng.integers(size, size=_SAMPLE), rng.integers(1, max(size, 2), size=_SAMPLE)
    return _distances(space, first, (first + step) % size)


def _before_jump(distances: Floats, power: float) -> Ints:
    """How many neighbours come before each list's largest jump; 0 if it has none."""
    if distances.shape[1] < 2:
        return np.zeros(len(distances), np.int64)
    ratios = distances[:, :-1] / np.maximum(distances[:, 1:], np.finfo(distances.dtype).tiny)
    jumps = (ratios < _JUMP ** (-1 / power)) & (distances[:, 1:] > 0)
    return np.where(jumps.any(axis=1), np.where(jumps, ratios, 1).argmin(axis=1) + 1, 0)


def _components(size: int, rows: Ints, listed: Ints, linked: Array) -> Ints:
    places = np.nonzero(linked)
    edges = coo_array((linked[places], (rows[places[0]], listed[places])), shape=(size, size))
    labels = connected_components(edges, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


def _distances(space: Space, rows: Ints, others: Ints) -> Floats:
    return space.geometry.distance(space.local().pair_values(rows, others))


def _rounding(space: Space) -> float:
    """The distance that the last bits of the rows' values could make."""
    points = space.geometry
    if not isinstance(points, Points) or points.rows.host_dtype.kind != "f":
        return 0.0
    last_place = _ROUNDING * float(np.finfo(points.rows.host_dtype).eps)
    row = to_host(points.coordinates(space.backend, slice(0, 1))) * last_place
    return float(points.distance(np.sum(row * row) if points.sums_squares else np.abs(row).sum()))
