"""The first pass over the input: refuse bad values, find the scale, and hash each row."""

import hashlib

import numpy as np

from gpudpc.backends.arrays import Ints
from gpudpc.backends.backend import Backend
from gpudpc.pairs.metrics.geometry import Geometry, Inspection
from gpudpc.pairs.sweep.space import Space


def validate(space: Space) -> tuple[Space, Ints]:
    """The space, checked and scaled, and a hash of each row."""
    blocks = list(space.map(_inspect, space.row_blocks(len(space))))
    space = space.of(space.geometry.scaled_for(max(block.largest for block in blocks)))
    return space, np.concatenate([block.hashes for block in blocks])


def fingerprint(hashes: Ints) -> str:
    """A digest that changes with any value of the input, or with the order of its rows."""
    return hashlib.sha256(hashes.astype("<i8").tobytes()).hexdigest()


def _inspect(geometry: Geometry, backend: Backend, block: slice) -> Inspection:
    return geometry.inspect(backend, block)
