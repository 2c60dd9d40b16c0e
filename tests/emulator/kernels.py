"""The CUDA C++ that CuPy generates, compiled for the host."""

import ctypes
import re
from functools import cache

from cupy.cuda import compiler
from cupy.cuda.function import Module

from tests.emulator import driver
from tests.emulator.toolchain import shared_library

_Dimensions = ctypes.c_uint * 3
_REDUCTION = "char _sdata_raw["


@cache
def _scheduler():
    # A PyDLL holds the interpreter's lock, so one kernel runs at a time.
    library = ctypes.PyDLL(shared_library('#include "scheduler.h"'), ctypes.RTLD_GLOBAL)
    library.launch.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_int] * 2
    return library


def _schedule(source):
    """The cheapest `Schedule`, as scheduler.h numbers them, that gives a device's results."""
    if _REDUCTION in source:
        # CuPy's reduction: a thread reads only the finished sums of later threads.
        return 1
    if re.search(r"__sync|__shfl|__ballot", source):
        return 2
    # One thread may do a whole elementwise loop, unless the loop or a macro in it ends the thread.
    macros = re.findall(r"#\s*define.*", source.replace("\\\n", ""))
    body = "".join([*macros, source.partition("__global__")[2]])
    return 0 if "CUPY_FOR" in body and not re.search(r"\breturn\b|(thread|block)Idx", body) else 1


def _one_thread_per_result(source):
    """Where order changes nothing, a reduction is much quicker with no tree of 512 threads."""
    source, strides = re.subn(r"\d+ >> __popc\(_block_stride - 1\)", "1", source)
    source, trees = re.subn(r"_block = \d+ / 2", "_block = 0", source)
    # The scheduler counts threads down, so this passes over all that have no result.
    leave = "if (_tid >= _block_stride) { threadIdx.x = _block_stride; return; }"
    source, starts = re.subn(r"_tid = threadIdx\.x;", rf"\g<0> {leave}", source)
    assert strides == trees == starts == 1, "CuPy's reduction has changed"
    return source


def _for_host(source):
    if _REDUCTION in source:
        source = source.replace("__syncthreads();", "")
        if re.search(r"void cupy_(arg)?(min|max|any|all)\b", source):
            source = _one_thread_per_result(source)
    source = re.sub(r"extern __shared__ (.+?) (\w+)\[\];", r"auto \2 = (\1*)shared_memory;", source)
    source = re.sub(r"#pragma unroll.*", "", source)
    names = re.findall(r"__global__\s+void\s+(\w+)", source)
    return source + "".join(f"\nENTRY({name})" for name in names)


def _compile(source, *_, **__):
    launch, path = _scheduler().launch, str(shared_library(_for_host(source), prelude=True))
    # CuPy compiles with -ftz, which is for float32 alone. The host's switch is for both widths.
    how = _schedule(source), not re.search(r"(typedef|CArray<)\s*double", source)

    def image(name):
        entry = ctypes.CDLL(path)[f"enter_{name}"]
        return lambda grid, block, arguments: launch(
            entry, arguments, _Dimensions(*grid), _Dimensions(*block), *how
        )

    driver.images[path] = image
    module = Module()
    module.load_file(path)
    return module


def install():
    compiler._compile_module_with_cache = _compile
