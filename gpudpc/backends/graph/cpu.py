"""The graph primitives as compiled loops. See `generic` for what they compute."""

from typing import Any

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.backend import Backend
from gpudpc.backends.compiled import compiled
from gpudpc.backends.graph.generic import Gains


def incoming(backend: Backend, indices: Array, by_rank: Array) -> Array:
    return compiled(_incoming)(indices, by_rank)


def best_labels(
    backend: Backend, indices: Array, weights: Array, rows: Array, gains: Gains
) -> Array:
    best = np.empty(len(rows), np.int32)
    compiled(_best_labels)(indices, weights, rows, *gains, best)
    return best


def contract(
    backend: Backend,
    indices: Array,
    weights: Array,
    lengths: Array,
    rows: Array,
    table: Array,
    count: int,
) -> tuple[Array, Array, Array]:
    """It is quickest, and gives the fewest pairs, when a label's rows come together."""
    most = len(rows) * indices.shape[1]
    found = (
        np.empty((most, 2), np.int32),
        np.empty((most, 2), np.int64),
        np.empty((most, 3), np.int32),
    )
    used = compiled(_contract)(indices, weights, lengths, rows, table, count, *found)
    pairs, sums, minima = (part[:used].T.copy() for part in found)
    return pairs, sums, minima


def _incoming(indices: Any, by_rank: Any) -> Any:
    totals = np.zeros(len(indices), np.int64)
    for row in range(len(indices)):
        for rank in range(len(by_rank)):
            totals[indices[row, rank]] += by_rank[rank]
    return totals


def _best_labels(
    indices: Any,
    weights: Any,
    rows: Any,
    labels: Any,
    parents: Any,
    penalties: Any,
    own_penalty: float,
    features: Any,
    normals: Any,
    offsets: Any,
    evidence: float,
    best: Any,
) -> None:
    width = indices.shape[1]
    tally, named = np.zeros(len(parents), np.int32), np.empty(width + 2, np.int32)
    odds, lanes = np.zeros(width + 1, np.float32), np.empty(features.shape[1], np.float32)
    for place, row in enumerate(rows):
        own = best[place] = labels[row]
        dissent = 0
        for other in indices[row]:
            dissent |= labels[other] ^ own
        if not dissent:
            continue
        # A tally starts at 1, to tell a label with no weight from one not yet seen.
        named[0], tally[own], count, total = own, 1, 1, 1
        for edge in range(width):
            label = named[count] = labels[indices[row, edge]]
            is_new = tally[label] == 0
            count += is_new
            tally[label] += weights[row, edge] + is_new
            total += weights[row, edge]
        if evidence:
            for turn, label in enumerate(named[:count]):
                for lane in range(len(lanes)):
                    lanes[lane] = features[row, lane] * normals[label, lane]
                allowed = parents[label] == parents[own]
                odds[turn] = lanes.sum() + offsets[label] if allowed else -np.inf
            top, whole = odds[:count].max(), np.float32(0)
            for turn in range(count):
                odds[turn] = np.exp(odds[turn] - top)
                whole += odds[turn]
            odds[:count] *= np.float32(evidence) / whole
        most = -np.inf
        for turn, label in enumerate(named[:count]):
            gain = np.float32(tally[label] - 1) / np.float32(total) - penalties[label]
            gain = gain + np.float32(own_penalty if label == own else 0) + odds[turn]
            tally[label] = 0
            better = gain > most or (gain == most and label < best[place])
            if better and parents[label] == parents[own]:
                most, best[place] = gain, label


def _contract(
    indices: Any,
    weights: Any,
    lengths: Any,
    rows: Any,
    table: Any,
    count: int,
    pairs: Any,
    sums: Any,
    minima: Any,
) -> int:
    slot_of = np.full(count, -1, np.int32)
    used = start = 0
    for row in rows:
        label, narrow, wide, shift = table[row, 0], table[row, 1], table[row, 2], table[row, 3]
        if used and pairs[used - 1, 0] != label:
            start = used
        for edge in range(indices.shape[1]):
            end, length, weight = indices[row, edge], lengths[row, edge], weights[row, edge]
            near = max(max(narrow, length) - shift, max(table[end, 1], length) - table[end, 3])
            far = max(max(wide, length) - shift, max(table[end, 2], length) - table[end, 3])
            slot = slot_of[table[end, 0]]
            if slot < start:
                slot = slot_of[table[end, 0]] = used
                used += 1
                pairs[slot, 0], pairs[slot, 1] = label, table[end, 0]
                sums[slot, 0] = sums[slot, 1] = 0
                minima[slot, 0], minima[slot, 1], minima[slot, 2] = length, near, far
            sums[slot, 0] += weight
            sums[slot, 1] += np.int64(weight) * near
            minima[slot, 0] = min(minima[slot, 0], length)
            minima[slot, 1] = min(minima[slot, 1], near)
            minima[slot, 2] = min(minima[slot, 2], far)
    return used
