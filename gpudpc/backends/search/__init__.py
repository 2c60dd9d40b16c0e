"""The neighbour search's primitives: top-k buffers, and a search of many lists in one launch."""

from gpudpc.backends.backend import Backend
from gpudpc.backends.search.generic import SearchKernels


def search_kernels(backend: Backend) -> SearchKernels:
    """The versions that go with this backend's other primitives."""
    if not backend.kernels.fused or hasattr(backend.kernels, "_launch"):
        return SearchKernels(backend.kernels)
    from gpudpc.backends.search.cpu import CompiledSearch

    return CompiledSearch(backend.kernels)
