"""Names for arrays: those on a backend's device, and the bookkeeping that stays on the host."""

from typing import Any

import numpy as np
from array_api_compat import is_cupy_array, is_numpy_array, is_torch_array
from numpy.typing import NDArray

Array = Any  # of any array-API library, on any device
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def to_host(array: Array) -> NDArray[Any]:
    """The array's values in NumPy, copied only if they lie on another device."""
    if is_numpy_array(array):
        return np.asarray(array)
    if is_cupy_array(array):
        return array.get()
    if is_torch_array(array):
        tensor = array.detach().cpu()
        # NumPy has no bfloat16.
        return (tensor.float() if "bfloat16" in str(tensor.dtype) else tensor).numpy()
    if hasattr(array, "__array_namespace__") and not hasattr(array, "devices"):
        default = array.__array_namespace__().__array_namespace_info__().default_device()
        return np.from_dlpack(array.to_device(default))
    return np.asarray(array)
