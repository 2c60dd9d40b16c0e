from contextlib import contextmanager

from gpudpc.pairs.intake import inspect
from gpudpc.pairs.points import Points
from gpudpc.pairs.rows import ArrayRows
from gpudpc.pairs.space import open_space


@contextmanager
def space_of(X, backend, metric="euclidean", memory=None):
    with open_space(Points(ArrayRows(X), metric), backend, memory) as space:
        yield inspect(space)[0]
