"""Names for arrays: those on a backend's device, and the bookkeeping that stays on the host."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from array_api_compat import (
    array_namespace,
    device,
    is_array_api_obj,
    is_cupy_array,
    is_jax_array,
    is_numpy_array,
    is_torch_array,
)
from numpy.typing import NDArray

Array = Any  # of any array-API library, on any device
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]


def to_host(array: Array) -> NDArray[Any]:
    """The array's values in NumPy, copied only if they lie on another device or are bfloat16."""
    values = _in_numpy(array)
    # The bfloat16 of JAX and CuPy is an extension that most of NumPy, and its files, refuse.
    return values.astype(np.float32) if values.dtype.type.__name__ == "bfloat16" else values


def _in_numpy(array: Array) -> NDArray[Any]:
    if is_numpy_array(array):
        return np.asarray(array, array.dtype.newbyteorder("="))
    if is_cupy_array(array):
        return array.get()
    if is_torch_array(array):
        tensor = array.detach().cpu()
        return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()
    if hasattr(array, "__array_namespace__") and not is_jax_array(array):
        default = array.__array_namespace__().__array_namespace_info__().default_device()
        return np.from_dlpack(array.to_device(default))
    return np.asarray(array)


def on_cuda(array: Array) -> bool:
    """Whether the array lies on a CUDA device, whichever library made it."""
    if is_torch_array(array):
        return array.is_cuda
    if is_jax_array(array):
        return all(place.platform == "gpu" for place in array.devices())
    return is_cupy_array(array)


def current_device(array: Array) -> AbstractContextManager[Any]:
    """A block in which the array's device is the current one, as CuPy needs it to be."""
    return array.device if is_cupy_array(array) else nullcontext()


def like(values: NDArray[Any], example: Array) -> Array:
    """Host values in the example's array type and on its device."""
    if not is_array_api_obj(example) or is_numpy_array(example):
        return values
    if is_torch_array(example) and example.is_mps and values.dtype == np.float64:
        values = values.astype(np.float32)  # Apple's devices have no float64
    return array_namespace(example).asarray(values, device=device(example))


def dtype_name(dtype: Any) -> str:
    """A dtype's plain name, such as "float32", whichever library it belongs to."""
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).rpartition(".")[2]
