"""What a weight means to the classic method: a row of weight w stands for w identical rows."""

import numpy as np

from gpudpc.backends.arrays import Floats


def weight_unit(weights: Floats) -> float:
    """The weight that counts as one row.

    Counting noise and a row's own repeats make sense only in rows, so weights that average less
    than 1, such as probabilities, are read as relative ones.
    """
    heaviest = weights.max()  # so that equal weights are their own mean to the last bit
    return min(1.0, float(heaviest * np.mean(weights / heaviest)))


def repeats(weights: Floats) -> Floats:
    """How many other rows each row has at distance 0."""
    return np.maximum(weights - 1, 0)


def pair_weight(weights: Floats) -> float:
    """The weight of all pairs of different rows."""
    return float(np.sum(weights[1:] * np.cumsum(weights[:-1])))
