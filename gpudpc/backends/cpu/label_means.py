"""The compiled reduction behind the silhouette."""

import numpy as np

from gpudpc.backends.arrays import Array
from gpudpc.backends.cpu.scalars import lesser, loop


@loop
def _mean(values: Array) -> float:
    total = values.dtype.type(0)
    for j in range(len(values)):
        total += values[j]
    return total / len(values)


@loop
def label_means(
    values: Array, root: bool, row_labels: Array, column_labels: Array, edges: Array
) -> tuple[Array, Array]:
    """(own mean, least other mean, least value) as a 3 × rows and a 3 × columns array.

    Both sides are sorted by label, and the columns' label changes at `edges`.
    """
    real = values.dtype.type
    rows, columns = values.shape
    of_rows, of_columns = np.full((3, rows), np.inf, real), np.full((3, columns), np.inf, real)
    own, other, column_least = of_columns[0], of_columns[1], of_columns[2]
    distances, sums = np.empty(columns, real), np.zeros(columns, real)
    zero, infinity = real(0), real(np.inf)
    run_start = 0
    for i in range(rows):
        row, label, least = values[i], row_labels[i], infinity
        for j in range(columns):
            value = row[j]
            least = lesser(least, value)
            column_least[j] = lesser(column_least[j], value)
            value = value if (value > zero) & (value < infinity) else zero
            distances[j] = np.sqrt(value) if root else value
            sums[j] += distances[j]
        of_rows[2, i] = least

        for run in range(len(edges) - 1):
            mean = real(_mean(distances[edges[run] : edges[run + 1]]))
            side = int(column_labels[edges[run]] != label)
            of_rows[side, i] = lesser(of_rows[side, i], mean)

        if i + 1 == rows or row_labels[i + 1] != label:
            share = real(1 / (i + 1 - run_start))
            for j in range(columns):
                same = column_labels[j] == label
                own[j] = sums[j] * share if same else own[j]
                other[j] = other[j] if same else lesser(other[j], sums[j] * share)
                sums[j] = zero
            run_start = i + 1
    return of_rows, of_columns
