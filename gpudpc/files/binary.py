"""Files of raw arrays: NumPy's, safetensors, and those of the nearest-neighbour benchmarks."""

import json
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Literal
from zipfile import ZipFile

import numpy as np
import scipy.sparse

from gpudpc.errors import InputError
from gpudpc.files.arrays import ArrayTable, Stored, Unusable
from gpudpc.files.columns import Table
from gpudpc.files.dataset import Values, whole
from gpudpc.files.lazy import MappedRows
from gpudpc.files.streams import check_fits

VECS_DTYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}
BIN_DTYPES = {".fbin": "<f4", ".f16bin": "<f2", ".ibin": "<i4", ".u8bin": "u1", ".i8bin": "i1"}

_SAFETENSORS_DTYPES = {
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
    **{"F16": "<f2", "F32": "<f4", "F64": "<f8", "BF16": "bfloat16", "BOOL": "?"},
}
_PICKLED = "holds pickled Python objects, which are never loaded"


def read_npy(path: Path) -> Table:
    with path.open("rb") as stream:  # np.load would take any other file for a pickle
        if _npy_header(stream)[1].hasobject:
            raise InputError(f"it {_PICKLED}; save one numeric array, such as np.stack(rows)")
    array = np.load(path.absolute(), mmap_mode="r")
    fields = array.dtype.names
    return ArrayTable({name: array[name] for name in fields} if fields else {"": array})


def _npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[np.generic]]:
    npy = np.lib.format
    is_first = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
    return shape, dtype


def by_path(points: Values) -> Values:
    """A whole mapped file as rows that hold no open file, of which a process may have few."""
    if not (isinstance(points, np.memmap) and points.filename and points.flags.forc):
        return points
    order: Literal["C", "F"] = "C" if points.flags.c_contiguous else "F"
    shape = (points.shape[0], points.shape[1])
    return MappedRows(Path(points.filename), points.offset, shape, points.dtype.str, order)


def read_npz(path: Path) -> Table:
    """NumPy's archive of arrays, or SciPy's sparse matrix."""
    arrays: dict[str, Stored | Unusable] = {}
    with ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        for member in members:
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                shape, dtype = _npy_header(stream)
            if dtype.hasobject:
                arrays[name] = Unusable(f"{name} {_PICKLED}")
            elif prod(shape) * dtype.itemsize > member.file_size:
                raise ValueError(f"{name} claims the shape {shape}, which is more than it holds")
            else:
                arrays[name] = Stored(shape, dtype, partial(_npz_member, path, name))
    if {"format", "data", "shape"} <= set(arrays):
        check_fits(sum(member.file_size for member in members))
        with path.open("rb") as file:
            return ArrayTable({"": scipy.sparse.load_npz(file)})
    return ArrayTable(arrays)


def _npz_member(path: Path, name: str) -> Values:
    with np.load(path) as archive:
        return archive[name]


def read_safetensors(path: Path) -> Table:
    from safetensors import SafetensorError, safe_open

    try:
        safe_open(path, framework="numpy")
    except SafetensorError as error:
        raise ValueError(error) from error
    # The library has checked the header, but gives no offsets, and no bfloat16 under NumPy.
    with path.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        start = stream.tell()
    header.pop("__metadata__", None)
    arrays: dict[str, Values | Unusable] = {}
    for name, entry in header.items():
        shape, dtype = tuple(entry["shape"]), _SAFETENSORS_DTYPES.get(entry["dtype"])
        if dtype is None:
            arrays[name] = Unusable(f"{name} is {entry['dtype']}; convert it to float16 or float32")
            continue
        offset = start + entry["data_offsets"][0]
        rows = MappedRows(path.absolute(), offset, ((*shape, 1)[0], prod(shape[1:])), dtype)
        arrays[name] = rows if len(shape) == 2 else Stored(shape, rows.dtype, partial(whole, rows))
    return ArrayTable(arrays)


def read_vecs(dtype: str, path: Path) -> Table:
    """Each row is an int32 that gives its length, then that many values."""
    width, size = _first_words(path, 1)[0], np.dtype(dtype).itemsize
    count, rest = divmod(path.stat().st_size, 4 + width * size)
    if rest or not width:
        raise ValueError(f"its size does not fit rows of {width:,} values")
    lengths = np.memmap(path, "u1", "r").reshape(count, -1)[:, :4]
    # A spread of rows shows a mixture of lengths without reading a huge file twice.
    if (lengths[np.linspace(0, count - 1, 4096).astype(int)] != lengths[0]).any():
        raise ValueError("its rows are not all of one length")
    margin = 4 // size
    rows = MappedRows(path.absolute(), 0, (count, margin + width), dtype, margin=margin)
    return ArrayTable({"": rows})


def read_bin(dtype: str, path: Path) -> Table:
    """Two uint32 give the rows and their length, and the values follow."""
    count, width = _first_words(path, 2)
    held, claimed = path.stat().st_size - 8, count * width * np.dtype(dtype).itemsize
    if held != claimed:
        raise ValueError(
            f"its header gives {count:,} × {width:,} values, which take {claimed:,} bytes, "
            f"and {held:,} follow"
        )
    return ArrayTable({"": MappedRows(path.absolute(), 8, (count, width), dtype)})


def _first_words(path: Path, count: int) -> list[int]:
    if len(words := np.fromfile(path, "<u4", count)) < count:
        raise ValueError("it ends within its header")
    return words.tolist()
