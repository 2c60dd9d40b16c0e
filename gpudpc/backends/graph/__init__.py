"""The graph method's primitives: a round of local moves, and contraction."""

from types import ModuleType

from gpudpc.backends.backend import Backend
from gpudpc.backends.graph import generic


def graph_kernels(backend: Backend) -> ModuleType:
    """The versions that go with this backend's other primitives. `generic` specifies them."""
    if backend.name == "numpy" and backend.kernels.fused:
        from gpudpc.backends.graph import cpu

        return cpu
    return generic
