"""Triton compiles a program and CuPy launches it, so neither PyTorch nor a C compiler is needed."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gpudpc.backends.cuda.configuration import Configuration, configuration_for

# By dtype and not by its name, which NumPy takes longer to make than CuPy takes to launch.
_TYPES = {
    np.dtype(kind): name
    for kind, name in {"f2": "fp16", "f4": "fp32", "f8": "fp64", "i4": "i32", "i8": "i64"}.items()
}


def _leaves(nested: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    """What nested tuples hold, with the way to it, in the order of a kernel's parameters."""
    if isinstance(nested, tuple):
        for place, part in enumerate(nested):
            yield from _leaves(part, (*path, place))
    else:
        yield path, nested


def _sized(argument: Any) -> Any:
    return np.int32(argument) if isinstance(argument, int | np.integer | np.bool_) else argument


def _type_of(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return tuple(map(_type_of, argument))
    sized = _sized(argument)
    return "*" * (sized.ndim > 0) + _TYPES[sized.dtype]


class Variant(NamedTuple):
    """One compiled version of a program."""

    program: Any
    types: tuple[Any, ...]  # Triton's name for each argument's, or a tuple of names for a tuple
    constants: tuple[tuple[str, int], ...]
    configuration: Configuration

    def build(self, capability: int, driver: int) -> Any:
        """Triton's kernel for a driver of this major version. Triton keeps it on disk."""
        import triton
        from triton.backends.compiler import GPUTarget
        from triton.compiler import ASTSource

        constants = dict(self.constants)
        types = self.types + ("constexpr",) * len(constants)
        signature = dict(zip(self.program.arg_names, types, strict=True))
        # Only operands are float16. Each has an allocation of its own, and so is aligned.
        aligned = {
            path: [["tt.divisibility", 16]] for path, name in _leaves(self.types) if name == "*fp16"
        }
        _, warps, stages = self.configuration
        options = {"num_warps": warps, "num_stages": stages, "enable_fp_fusion": False}
        with _assembler_for(driver) as more_options:
            return triton.compile(
                ASTSource(self.program, signature, constants, aligned),
                target=GPUTarget("cuda", capability, 32),
                options=options | more_options,
            )


@contextmanager
def _assembler_for(driver: int) -> Iterator[dict[str, int]]:
    """Triton may bundle two assemblers, and a driver refuses the code of a later CUDA's."""
    from triton.backends.nvidia.compiler import ptx_get_version
    from triton.knobs import nvidia

    later = getattr(nvidia, "ptxas_blackwell", None)
    if later is None or int(later.version.partition(".")[0]) <= driver:
        yield {}
        return
    with nvidia.scope():
        nvidia.ptxas_blackwell = nvidia.ptxas.path
        # As an option it is part of the cache's key, which Triton makes from the first it used.
        yield {"ptx_version": ptx_get_version(nvidia.ptxas.version)}


def _scratch_pointers(kernel: Any, given: int) -> tuple[None, ...]:
    """After a program's own parameters, Triton adds a pointer for each kind of scratch memory."""
    declared = kernel.asm["ptx"].partition(".entry")[2].partition(")")[0].count(".param ")
    sizes = [
        size for name, size in kernel.metadata._asdict().items() if name.endswith("scratch_size")
    ]
    if any(sizes) or declared != given + len(sizes):
        raise RuntimeError(f"this Triton gives {kernel.name} parameters of an unknown kind")
    return (None,) * len(sizes)


class Launcher(ABC):
    """Runs programs on one kind of device: as is best there, or all in the given configuration."""

    split_rows = 8  # the rows that one block turns into an operand

    def __init__(self, capability: int, configuration: Configuration | None = None) -> None:
        self.capability, self._configuration = capability, configuration
        self.depth = (configuration or configuration_for(capability)).depth

    def __call__(self, program: Any, blocks: int, *arguments: Any, **constants: int) -> None:
        """Queue a program. Arrays are contiguous; scalars are integers or NumPy floats."""
        chosen = self._configuration or configuration_for(self.capability, program.fn.__name__)
        variant = Variant(program, _type_of(arguments), tuple(constants.items()), chosen)
        if blocks:
            self._run(variant, blocks, tuple(_sized(each) for _, each in _leaves(arguments)))

    @abstractmethod
    def _run(self, variant: Variant, blocks: int, arguments: tuple[Any, ...]) -> None: ...


class CupyLauncher(Launcher):
    """Launches on the current stream. Each device needs a launcher of its own."""

    def __init__(self, capability: int, configuration: Configuration | None = None) -> None:
        super().__init__(capability, configuration)
        self._loaded: dict[Variant, tuple[Any, Any, tuple[None, ...]]] = {}
        self._loading = threading.Lock()

    def _run(self, variant: Variant, blocks: int, arguments: tuple[Any, ...]) -> None:
        with self._loading:
            if variant not in self._loaded:
                self._loaded[variant] = self._load(variant, len(arguments))
        function, needs, scratch = self._loaded[variant]
        function((blocks,), (32 * needs.num_warps,), arguments + scratch, shared_mem=needs.shared)

    def _load(self, variant: Variant, given: int) -> tuple[Any, Any, tuple[None, ...]]:
        import cupy

        kernel = variant.build(self.capability, cupy.cuda.runtime.driverGetVersion() // 1000)
        module = cupy.RawModule(path=kernel.metadata_group[f"{kernel.name}.cubin"])
        function = module.get_function(kernel.name)
        function.max_dynamic_shared_size_bytes = kernel.metadata.shared
        return function, kernel.metadata, _scratch_pointers(kernel, given)
