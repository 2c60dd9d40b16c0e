"""cuBLAS's products and Thrust's sorts, done by NumPy."""

import sys
from functools import partial
from types import ModuleType

import numpy as np
from cupy import _core
from cupy.cuda import thrust
from cupy_backends.cuda import libs
from cupy_backends.cuda.api import runtime

from tests.emulator.runtime import machine, view
from tests.emulator.traffic import record

_DTYPES = {runtime.CUDA_R_16F: "f2", runtime.CUDA_R_32F: "f4", runtime.CUDA_R_64F: "f8"}
_CONSTANTS = {
    "OP_N": 0,
    "OP_T": 1,
    "OP_C": 2,
    "POINTER_MODE_HOST": 0,
    "POINTER_MODE_DEVICE": 1,
    "DEFAULT_MATH": 0,
    "TENSOR_OP_MATH": 1,
    "GEMM_DEFAULT": -1,
    "GEMM_DEFAULT_TENSOR_OP": 99,
    "COMPUTE_16F": 64,
    "COMPUTE_16F_PEDANTIC": 65,
    "COMPUTE_32F": 68,
    "COMPUTE_32F_PEDANTIC": 69,
    "COMPUTE_64F": 70,
    "COMPUTE_64F_PEDANTIC": 71,
    "COMPUTE_32F_FAST_TF32": 77,
}


def _matrices(count, shape, transposed, address, dtype, leading, step):
    """A batch in cuBLAS's layout, which is by columns."""
    assert leading >= max(1, shape[bool(transposed)]), "CUBLAS_STATUS_INVALID_VALUE"
    assert machine.device_of(address) == machine.device, "a matrix is not on the current device"
    return view(
        address, dtype, (count, *shape), (step, *((leading, 1) if transposed else (1, leading)))
    )


def _product(layout, alpha, a, b, beta, c, count=1, compute=None):
    """Each matrix is its address, dtype, leading dimension and step within the batch."""
    _, a_transposed, b_transposed, m, n, k = layout
    record(kernel="cublas_gemm")
    if not m * n * count:
        return
    wide = np.promote_types(c[1], "f4")
    left = _matrices(count, (m, k), a_transposed, *a).astype(wide, copy=False)
    right = _matrices(count, (k, n), b_transposed, *b).astype(wide, copy=False)
    if compute == _CONSTANTS["COMPUTE_32F_FAST_TF32"]:
        left, right = ((side.view("i4") >> 13 << 13).view("f4") for side in (left, right))
    out = _matrices(count, (m, n), False, *c)
    alpha, beta = (view(address, wide, ())[()] for address in (alpha, beta))
    with np.errstate(all="ignore"):
        product = (right.mT @ left.mT).mT
        if alpha != 1:
            product *= alpha
        out[...] = product + beta * out if beta else product


def _gemm(dtype, *given):
    alpha, a, lda, b, ldb, beta, c, ldc = given[6:]
    a, b, c = ((address, dtype, leading, 0) for address, leading in ((a, lda), (b, ldb), (c, ldc)))
    _product(given[:6], alpha, a, b, beta, c)


def _typed(address, code, leading, step=0):
    return address, _DTYPES[code], leading, step


def _gemm_ex(*given):
    a, b, c = _typed(*given[7:10]), _typed(*given[10:13]), _typed(*given[14:17])
    _product(given[:6], given[6], a, b, given[13], c, compute=given[17])


def _batched_gemm_ex(*given):
    a, b, c = _typed(*given[7:11]), _typed(*given[11:15]), _typed(*given[16:20])
    _product(given[:6], given[6], a, b, given[15], c, count=given[20], compute=given[21])


def _order(dtype, data, shape, descending):
    record(kernel="thrust_sort")
    assert not descending, "descending sorts are not emulated"
    values = view(data, dtype, tuple(shape))
    return values, np.argsort(values, kind="stable")


def _sort(dtype, data, keys, shape, descending=False):
    values, order = _order(dtype, data, shape, descending)
    values[...] = np.take_along_axis(values, order, -1)


def _argsort(dtype, out, data, keys, shape, descending=False):
    view(out, np.intp, tuple(shape))[...] = _order(dtype, data, shape, descending)[1]


def _lexsort(dtype, out, keys, count, length):
    record(kernel="thrust_sort")
    view(out, np.intp, (length,))[...] = np.lexsort(view(keys, dtype, (count, length)))


def install():
    cublas = ModuleType(f"{libs.__name__}.cublas")
    vars(cublas).update(
        {f"CUBLAS_{name}": value for name, value in _CONSTANTS.items()},
        **dict.fromkeys(
            ["destroy", "getPointerMode", "setPointerMode", "setMathMode"], lambda *_: 0
        ),
        create=machine.handle,
        getVersion=lambda handle: 120_901,
        sgemm=partial(_gemm, "f4"),
        dgemm=partial(_gemm, "f8"),
        gemmEx=_gemm_ex,
        gemmStridedBatchedEx=_batched_gemm_ex,
    )
    sys.modules[cublas.__name__] = libs.cublas = cublas
    vars(thrust).update(sort=_sort, argsort=_argsort, lexsort=_lexsort)
    # CUB is compiled into the wheel for real devices. CuPy has kernels of its own for each use.
    _core.set_routine_accelerators([])
    _core.set_reduction_accelerators([])
