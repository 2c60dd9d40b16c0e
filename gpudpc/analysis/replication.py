"""Whether a method finds the same clusters in two halves of the data."""

from functools import cached_property

import numpy as np
from sklearn.metrics import cohen_kappa_score

from gpudpc.analysis.data import Data
from gpudpc.analysis.labels import paired
from gpudpc.analysis.methods import MethodOptions, partition
from gpudpc.backends.arrays import Ints
from gpudpc.errors import InputError

_HALF_ROWS = 4000


class Halves:
    """Two random halves of the data, or of a sample of it, that every method can share."""

    def __init__(self, data: Data, seed: int) -> None:
        shuffled = np.random.default_rng(seed).permutation(len(data))
        self.size = min(len(data) // 2, data.matrix_rows(2 * _HALF_ROWS) // 2)
        self._data = data
        self._rows = np.sort(shuffled[: 2 * self.size].reshape(2, self.size))
        self._halves = [data.select(rows) for rows in self._rows]

    def replicate(self, method: str, settings: MethodOptions) -> tuple[dict[str, float], str]:
        """Cluster both, and carry to each row of the second the label of its nearest in the first.

        Where the method cannot cluster a half, the scores are NaN and the text says why.
        """
        try:
            if self.size < 2:
                raise InputError("two halves need at least 4 rows")
            first, second = (partition(method, half, settings).labels for half in self._halves)
        except InputError as error:
            (share, kappa), fault = (np.nan, np.nan), f"no replication: {error}"
        else:
            (share, kappa), fault = agreement(first[self._nearest], second), ""
        return {"agreement": share, "kappa": kappa, "half_rows": self.size}, fault

    @cached_property
    def _nearest(self) -> Ints:
        return self._data.nearest(self._rows[1], self._rows[0])


def agreement(carried: Ints, own: Ints) -> tuple[float, float]:
    """The share of rows that agree, and Cohen's kappa, with the clusters paired at their best.

    Noise agrees only with noise. Kappa is NaN if both sides are one and the same group.
    """
    renamed = paired(carried, own)
    one_group = len(np.union1d(renamed, own)) == 1
    kappa = np.nan if one_group else cohen_kappa_score(renamed, own)
    return float(np.mean(renamed == own)), float(kappa)
