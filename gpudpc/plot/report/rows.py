"""The rows that a page holds. The page knows a row by its place among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.backends.arrays import Floats, Ints
from gpudpc.plot.fitted import Fitted
from gpudpc.plot.layout import MapLayout
from gpudpc.plot.partition import far_outliers
from gpudpc.topics.keywords import sample_rows

MAX_ROWS = 50_000  # of more, the page holds a sample
SAMPLE_ROWS = 20_000
_MIN_CLUSTER_ROWS = 5  # in that sample
_NEIGHBORS = 10
_SAMPLE_NEIGHBORS = 4


@dataclass(frozen=True)
class PageRows:
    """The drawn rows, followed by those that are only named as their neighbours."""

    fit: Fitted
    drawn: Ints

    @classmethod
    def of(cls, fit: Fitted, needed: Ints) -> "PageRows":
        """All rows, or a sample that includes `needed`."""
        if len(fit.rho) <= MAX_ROWS:
            return cls(fit, np.arange(len(fit.rho)))
        sample = sample_rows(fit.labels, SAMPLE_ROWS, _MIN_CLUSTER_ROWS)
        return cls(fit, np.union1d(sample, needed))

    @cached_property
    def rows(self) -> Ints:
        return np.concatenate([self.drawn, np.setdiff1d(self._neighbors, self.drawn)])

    @cached_property
    def place(self) -> Ints:
        """Of every input row; -1 if the page does not hold it."""
        place = np.full(len(self.fit.rho), -1)
        place[self.rows] = np.arange(len(self.rows))
        return place

    @cached_property
    def _neighbors(self) -> NDArray[np.int32]:
        count = _NEIGHBORS if len(self.drawn) == len(self.fit.rho) else _SAMPLE_NEIGHBORS
        return self.fit.neighbor_graph[1][self.drawn, :count]

    def numbers(self, layout: MapLayout) -> dict[str, Any]:
        """Columns of numbers, with a value or a list for each drawn row."""
        fit, drawn, count = self.fit, self.drawn, self._neighbors.shape[1]
        layout = layout.including(drawn)
        xy, distances = layout.of(drawn), fit.neighbor_graph[0]
        near = xy[~far_outliers(xy, layout.of(fit.centers))]
        low, size = near.min(axis=0), np.ptp(near, axis=0)
        size = np.where(size > 0, size, size.max() or 1)
        # A millionth of the map's width is finer than anyone zooms.
        unit = (size.max() if layout.to_scale else size) / 1e6
        x, y = ((xy - low) / unit).round().T
        columns = {
            "x": x.tolist(),
            "y": y.tolist(),
            "extent": (np.ptp(near, axis=0) / unit).tolist(),
            "neighbors": self.place[self._neighbors].tolist(),
            "distances": None if distances is None else rounded(distances[drawn, :count], 3),
        }
        if not fit.classic:
            return columns | {"rho": rounded(fit.rho[drawn]), "delta": rounded(fit.delta[drawn])}
        # A box must part these exactly as `recut` will.
        exact = {"rho": fit.rho[drawn].tolist(), "delta": fit.delta[drawn].tolist()}
        return columns | exact | self._parent_tree()

    def _parent_tree(self) -> dict[str, Any]:
        """The tree of parents, contracted to the drawn rows, for the preview of a box.

        `weight` counts the input rows that a drawn one stands for. Thresholds admit a row that is
        not drawn only if they admit one of `undrawn`, which no other such row beats in both values.
        """
        fit, drawn = self.fit, self.drawn
        above = fit.parent.copy()
        above[drawn] = drawn
        while ((higher := above[above]) != above).any():
            above = higher
        parent = fit.parent[drawn]
        others = np.delete(np.arange(len(above)), drawn)
        others = others[np.argsort(-fit.rho[others])]
        front = others[np.diff(np.maximum.accumulate(fit.delta[others]), prepend=0) > 0]
        return {
            "parent": np.where(parent < 0, -1, self.place[above[parent]]).tolist(),
            "weight": np.bincount(above)[drawn].tolist(),
            "undrawn": np.column_stack([fit.rho[front], fit.delta[front]]).tolist(),
        }


def rounded(values: Floats, digits: int = 4) -> list[Any]:
    """To significant digits, so that JSON writes few."""
    values = values.astype(np.float64)
    power = np.floor(np.log10(np.abs(values), out=np.zeros_like(values), where=values != 0))
    scale = 10 ** np.minimum(digits - 1 - power, 300)
    return (np.round(values * scale) / scale).tolist()
