"""How firmly each row belongs to its cluster."""

import numpy as np

from gpudpc.backends.arrays import Array, Floats, Ints, to_host
from gpudpc.backends.graph.generic import gather
from gpudpc.pairs.sweep.space import Space
from gpudpc.peaks.graph.blocks import by_blocks
from gpudpc.peaks.graph.density import NEAR

_VOTES = (2520 // np.arange(1, NEAR + 1)).astype(np.int32)  # in proportion to 1 / rank


def strength(space: Space, indices: Array, labels: Ints, rho: Floats) -> Floats:
    """Its label's share of the near neighbours, less where rho is under its cluster's usual."""
    backend, width = space.backend, min(indices.shape[1], NEAR)
    log_rho = np.log(rho)
    usual = np.bincount(labels, log_rho) / np.bincount(labels)
    relative = np.exp(np.minimum(log_rho - usual[labels], 0))
    if len(usual) == 1:
        return relative
    xp, on_device = backend.xp, backend.asarray(labels.astype(np.int32))
    votes = backend.asarray(_VOTES[:width])
    others = backend.asarray(np.bincount(labels).astype(np.int32) - 1)

    def support(block: slice) -> tuple[Array]:
        own = on_device[block][:, None]
        agree = gather(on_device, backend.asarray(indices[block, :width]), backend) == own
        # A cluster too small to fill the list is not blamed for the rest of it.
        possible = xp.arange(width, device=backend.device) < gather(others, own, backend)
        got, most = (xp.sum(xp.where(part, votes, 0), axis=1) for part in (agree, possible))
        return (xp.astype(got + 1, xp.float32) / xp.astype(most + 1, xp.float32),)

    return to_host(by_blocks(space, (len(labels), width), support)[0]) * relative
