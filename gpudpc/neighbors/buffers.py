"""The accumulator of every search: a top-k buffer for each query."""

from dataclasses import dataclass

from gpudpc.backends.backend import Backend
from gpudpc.backends.search import search_kernels
from gpudpc.pairs.sweep.fold import Fold, Partial, State


@dataclass(frozen=True, eq=False)
class TopK(Fold):
    """A partial result is some buffers' slots, and sorted keys for each."""

    size: int
    count: int

    def start(self, backend: Backend) -> State:
        return (search_kernels(backend.kernels).empty(self.size, self.count),)

    def update(self, backend: Backend, state: State, partial: Partial) -> State:
        slots, keys = partial
        search_kernels(backend.kernels).merge(state[0], slots, keys, self.count)
        return state

    def merge(self, backend: Backend, state: State, other: State) -> State:
        return self.update(backend, state, (slice(0, self.size), other[0]))
