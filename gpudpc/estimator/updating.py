"""One update: from a fit and new rows to the fit of them all."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpudpc.backends.arrays import Floats
from gpudpc.data.duplicates import Duplicates, find_duplicates
from gpudpc.data.rows import Rows
from gpudpc.data.validation import validate
from gpudpc.data.weights import checked_weights, without_weightless
from gpudpc.errors import InputError
from gpudpc.estimator import fitting
from gpudpc.estimator.execution import Execution
from gpudpc.estimator.fit import Fit
from gpudpc.estimator.settings import Settings, choice_of
from gpudpc.estimator.stacking import stacked
from gpudpc.estimator.training import Training
from gpudpc.neighbors import Neighbors, add_rows, find_neighbors
from gpudpc.pairs.metrics.choose import geometry_of
from gpudpc.pairs.sweep.budget import row_memory
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks import repair
from gpudpc.peaks.classic.method import ClassicPeaks
from gpudpc.peaks.clusters import Choice, Partition
from gpudpc.peaks.graph import GraphPeaks
from gpudpc.peaks.order import densest_of_each


def update(earlier: Fit, new: Rows, sample_weight: Any, parameters: dict[str, Any]) -> Fit:
    """Nothing in `earlier` is changed."""
    training, peaks, execution = earlier.training, earlier.peaks, Execution.of(parameters)
    if isinstance(peaks, GraphPeaks) and peaks.unrelated is None:
        raise InputError(
            "this model was fitted on a given graph that is not its rows' own, so new rows have "
            "no place in it; fit again with a graph that has them"
        )
    weights = _weights(earlier, checked_weights(sample_weight, len(new)), len(new))
    training.unchanged()
    # Alone first, so that an error counts rows as the caller does.
    with execution.open(
        geometry_of(training.prepared(new), training.metric), 0, light=True
    ) as space:
        validate(space)
    rows = stacked(training, new)
    if isinstance(peaks, GraphPeaks):
        whole = Training(rows, training.metric, training.preparation, is_own=True)
        reserved = row_memory(len(rows), Settings.of(parameters).list_length)
        job = partial(_job, earlier, whole, weights, parameters)
        later = execution.run(whole.geometry, job, reserved=reserved)
    else:
        training.check_whole()
        later = fitting.fit(rows, parameters, None, weights if np.any(weights != 1) else None)
    lineage, partition = earlier.lineage.followed_by(earlier.partition.labels, later.partition)
    lineage = replace(lineage, clustered=later.lineage.clustered)
    return replace(later, lineage=lineage, partition=partition)


def _weights(earlier: Fit, new: Floats | None, count: int) -> Floats:
    """Of all rows. A graph model knows only the sum for each group of duplicates."""
    peaks = earlier.peaks
    if isinstance(peaks, GraphPeaks):
        old = np.zeros(len(peaks.duplicates.inverse))
        old[peaks.duplicates.distinct] = peaks.duplicates.weights
    else:
        assert isinstance(peaks, ClassicPeaks)
        old = np.ones(len(earlier)) * (1 if peaks.weights is None else peaks.weights)
    return np.r_[old, np.ones(count) if new is None else new]


def _job(
    earlier: Fit,
    training: Training,
    weights: Floats,
    parameters: dict[str, Any],
    space: Space,
    shrunk: bool,
) -> Fit:
    settings, choice, stage = Settings.of(parameters), choice_of(parameters), space.monitor.stage
    old, lineage = earlier.peaks, earlier.lineage
    assert isinstance(old, GraphPeaks)
    with stage("check"):
        space, hashes = validate(space)
        earlier.training.check_whole(training, hashes)
        duplicates = without_weightless(space, find_duplicates(space, hashes, weights))
    distinct, lists, known = (
        space.select(duplicates.distinct),
        old.neighbors,
        old.duplicates.distinct,
    )
    # A row of no weight that gains some takes a place among the old ones.
    in_place = np.searchsorted(duplicates.distinct, len(old.duplicates.inverse)) == len(known)
    extends = in_place and lists.index is not None and lists.recall is not None
    search = settings.list_length, settings.exact, np.random.default_rng(settings.seed)
    with stage("neighbours"):
        lists = add_rows(distinct, lists, *search) if extends else find_neighbors(distinct, *search)
    clustered = int(np.searchsorted(duplicates.distinct, lineage.clustered))
    if (
        extends
        and len(known) > 1
        and repair.are_ordinary(lists, duplicates.weights, len(known), clustered)
    ):
        with stage("repair"):
            peaks, labels = repair.extended(old, earlier.partition.labels[known], lists, duplicates)
            centers = np.sort(duplicates.inverse[earlier.partition.centers])
            partition = peaks.partition_of(labels, centers, choice, distinct)
    else:
        peaks, partition = _clustered_again(earlier, distinct, lists, duplicates, choice)
        lineage = replace(lineage, clustered=len(space))
    kept, backend = training.kept(space.geometry, hashes), space.backend.name
    return Fit(kept, peaks, partition, lineage, backend, lists.recall, space.monitor.seconds)


def _clustered_again(
    earlier: Fit, distinct: Space, lists: Neighbors, duplicates: Duplicates, choice: Choice
) -> tuple[GraphPeaks, Partition]:
    old, lineage, rows = earlier.peaks, earlier.lineage, duplicates.distinct
    assert isinstance(old, GraphPeaks)
    # A count that was asked for would leave no room for a new topic.
    peaks, fresh = GraphPeaks.fit(distinct, lists, duplicates, replace(choice, n_clusters=None))
    # A topic may come at once or slowly. The order of the first fit's rows says nothing of time.
    starts = np.searchsorted(rows, [lineage.clustered, max(lineage.fitted, len(earlier) // 2)])
    before = earlier.partition.labels[rows[rows < len(earlier)]]
    with distinct.monitor.stage("repair"):
        labels = repair.repaired(peaks, fresh.labels[rows], old, before, starts, choice)
        centers = np.sort(densest_of_each(peaks.tree.rho, labels))
        return peaks, peaks.partition_of(labels, centers, choice, distinct)
