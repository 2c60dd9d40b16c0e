from contextlib import contextmanager

from gpudpc.data.rows import ArrayRows
from gpudpc.data.validation import validate
from gpudpc.pairs.metrics.points import Points
from gpudpc.pairs.sweep.space import open_space


@contextmanager
def space_of(X, backend, metric="euclidean", memory=None):
    with open_space(Points(ArrayRows(X), metric), backend, memory) as space:
        yield validate(space)[0]
