"""Reading and writing chosen rows of an array on any device. Neither waits for that device."""

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_numpy_array, is_torch_array

from gpudpc.backends.arrays import Array, current_device, to_host


def beside(index: Array, array: Array) -> Array:
    """Row numbers on the array's device, copied only if they lie elsewhere."""
    if is_numpy_array(array):
        return to_host(index)
    xp = array_namespace(array)
    if array_namespace(index) is not xp:
        index = to_host(index)
    return xp.asarray(index, device=device(array))


def take(array: Array, index: slice | Array) -> Array:
    """`array[index]`, for a slice or for row numbers that may lie anywhere."""
    if isinstance(index, slice):
        return array[index, ...]
    if isinstance(array, np.ndarray):
        index = index if isinstance(index, np.ndarray) else to_host(index)
        # NumPy's `take` is the faster, but would first copy a strided array whole.
        return array.take(index, axis=0) if array.flags.c_contiguous else array[index]
    with current_device(array):
        return array_namespace(array).take(array, beside(index, array), axis=0)


def put(array: Array, index: slice | Array, values: Array) -> None:
    """`array[index] = values`, which the array API has only for slices. No row may come twice."""
    if isinstance(index, slice):
        array[index, ...] = values
    elif is_numpy_array(array) or is_cupy_array(array) or is_torch_array(array):
        array[beside(index, array)] = values
    else:
        on_host = to_host(array).copy()
        on_host[to_host(index)] = to_host(values)
        array[...] = array_namespace(array).asarray(on_host, device=device(array))


def inverse(order: Array) -> Array:
    """The permutation that undoes this one."""
    xp = array_namespace(order)
    places = xp.empty_like(order)
    put(places, order, xp.arange(order.shape[0], dtype=order.dtype, device=device(order)))
    return places
