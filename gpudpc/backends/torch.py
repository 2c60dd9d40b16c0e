"""PyTorch as an array library, for the generic primitives."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import array_api_compat.torch
import numpy as np
import torch

from gpudpc.backends.arrays import Array, to_host
from gpudpc.backends.library import Library

_CUDA_TILE_ROWS = 8192


class TorchLibrary(Library):
    def __init__(self, device: Any) -> None:
        super().__init__("torch", array_api_compat.torch, torch.device(device))
        if self.device.type == "cuda":
            self.tile_rows = _CUDA_TILE_ROWS

    def asarray(self, array: Array) -> Array:
        if not isinstance(array, torch.Tensor):
            array = np.require(to_host(array), requirements=["C", "W"])
            # A single row counts as contiguous even when its stride is negative.
            array = torch.from_numpy(array.copy() if min(array.strides, default=0) < 0 else array)
        return array.detach().to(self.device)

    def adopt(self, array: Array) -> Array:
        moves = self.device.type == "cuda" and 2 * array.nbytes < self.free_memory()
        return self.asarray(array) if moves or isinstance(array, torch.Tensor) else array

    def free_memory(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.mem_get_info(self.device)[0]
        return super().free_memory()

    @contextmanager
    def running(self) -> Iterator[None]:
        # A user's TF32 or bfloat16 products, or autocast, would break the error bounds.
        products = (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul)  # type: ignore[attr-defined]
        settings = [product.fp32_precision for product in products]
        try:
            for product in products:
                product.fp32_precision = "ieee"
            with super().running(), torch.autocast(self.device.type, enabled=False):
                yield
        finally:
            for product, setting in zip(products, settings, strict=True):
                product.fp32_precision = setting

    def smallest(self, values: Array, count: int) -> tuple[Array, Array]:
        found = torch.topk(values, count, dim=1, largest=False, sorted=False)
        return found.values, found.indices

    def _bits(self, rows: Array) -> Array:
        return rows.reshape(-1).view(torch.int32).reshape(rows.shape[0], -1)
