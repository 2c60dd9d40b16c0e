"""A backend: an array library, and the primitives that run on it."""

from dataclasses import dataclass
from typing import Any

from gpudpc.backends.arrays import Array
from gpudpc.backends.generic import Kernels
from gpudpc.backends.library import Library


@dataclass(frozen=True)
class Backend:
    library: Library
    kernels: Kernels

    @classmethod
    def generic(cls, library: Library) -> "Backend":
        return cls(library, Kernels(library))

    @property
    def name(self) -> str:
        return self.library.name

    @property
    def xp(self) -> Any:
        return self.library.xp

    @property
    def device(self) -> Any:
        return self.library.device

    def asarray(self, array: Array) -> Array:
        return self.library.asarray(array)
