"""The neighbour search's primitives: top-k buffers, and a search of many lists in one launch."""

from gpudpc.backends.generic import Kernels
from gpudpc.backends.search.generic import SearchKernels


def search_kernels(kernels: Kernels) -> SearchKernels:
    """The versions that go with these other primitives."""
    if not kernels.fused:
        return SearchKernels(kernels)
    if hasattr(kernels, "launch"):
        from gpudpc.backends.search.cuda import TritonSearch

        return TritonSearch(kernels)  # type: ignore[arg-type]
    from gpudpc.backends.search.cpu.kernels import CompiledSearch

    return CompiledSearch(kernels)
