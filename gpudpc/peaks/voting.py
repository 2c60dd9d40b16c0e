"""A row's label from those of its nearest rows. Arrays are rows × neighbours, nearest first."""

import numpy as np

from gpudpc.backends.arrays import Floats, Ints


def vote_shares(distances: Floats) -> Floats:
    """In proportion to 1 / distance², so that a row at distance 0 decides alone."""
    votes = np.zeros(distances.shape)
    np.divide(distances[:, :1], distances, out=votes, where=distances > 0)
    votes[:, 0] = 1
    votes *= votes
    return votes / votes.sum(axis=1, keepdims=True)


def winners(labels: Ints, shares: Floats) -> tuple[Ints, Floats]:
    """The label with the largest share, the lowest of any that tie, and that share."""
    totals = np.zeros(shares.shape)
    for rank in range(labels.shape[1]):
        totals += (labels == labels[:, rank, None]) * shares[:, rank, None]
    most = totals.max(axis=1, keepdims=True)
    return np.where(totals == most, labels, labels.max(initial=0)).min(axis=1), most[:, 0]


def probabilities(labels: Ints, shares: Floats, count: int) -> Floats:
    """Rows × labels: each label's share."""
    cells = labels + count * np.arange(len(labels))[:, None]
    totals = np.bincount(cells.ravel(), shares.ravel(), len(labels) * count)
    return np.asarray(totals, np.float64).reshape(-1, count)
