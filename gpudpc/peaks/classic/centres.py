"""Centres from the decision graph, and labels from the centres."""

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.errors import InputError
from gpudpc.peaks.classic.decision import DecisionGraph
from gpudpc.peaks.gamma import by_gamma
from gpudpc.peaks.order import roots


def candidates(graph: DecisionGraph) -> Ints:
    """The rows that can be centres, ascending."""
    return np.flatnonzero((graph.delta > 0) | (graph.parent < 0))


def best_of(graph: DecisionGraph, rows: Ints, count: int) -> Ints:
    """The first `count` of these rows by gamma. The densest row leads, if it is among them."""
    return rows[by_gamma(graph.rho[rows], graph.delta[rows], count)]


def by_rectangle(graph: DecisionGraph, rho_min: float | None, delta_min: float | None) -> Ints:
    """The rows above both thresholds. The densest row is among them if any is."""
    inside = (graph.delta > 0) | (graph.parent < 0)
    if rho_min is not None:
        inside &= graph.rho > rho_min
    if delta_min is not None:
        inside &= graph.delta > delta_min
    if not inside.any():
        raise InputError(
            f"rho_min={rho_min} and delta_min={delta_min} select no centre: the largest rho is "
            f"{graph.rho.max():.6g} and the largest delta is {graph.delta.max():.6g}"
        )
    return np.flatnonzero(inside)


def assign(graph: DecisionGraph, centres: Ints) -> Ints:
    """Every other row takes its parent's label. Centres are ascending, and include the densest."""
    parent = graph.parent.copy()
    parent[centres] = -1
    label = np.empty(len(parent), np.int64)
    label[centres] = np.arange(len(centres))
    return label[roots(parent)]
