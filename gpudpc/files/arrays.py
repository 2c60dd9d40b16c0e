"""Files of plain arrays: .npy, .npz, safetensors and .fvecs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files.columns import Kind, Table
from gpudpc.files.dataset import Points, whole
from gpudpc.files.lazy import MappedRows

_SAFETENSORS_DTYPES = {
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
    **{"F16": "<f2", "F32": "<f4", "F64": "<f8", "BF16": "bfloat16", "BOOL": "?"},
}


@dataclass(frozen=True)
class Unusable:
    """Stands for an array that is neither a matrix nor a column."""

    reason: str


class ArrayTable(Table):
    """Named arrays: a matrix counts as a vector column, and a 1-D array as a plain one."""

    def __init__(self, arrays: Mapping[str, Points | Unusable]) -> None:
        self._arrays = arrays
        self.kinds = {name: self._kind(name) for name in arrays}
        unusable = [array.reason for array in arrays.values() if isinstance(array, Unusable)]
        if unusable and Kind.VECTOR not in self.kinds.values():
            raise InputError(unusable[0])
        # An array with another length than the matrix, such as a list of class names, is no column.
        lengths = {len(self._array(n)) for n, kind in self.kinds.items() if kind is Kind.VECTOR}
        for name, kind in self.kinds.items():
            if lengths and kind is not Kind.OTHER and len(self._array(name)) not in lengths:
                self.kinds[name] = Kind.OTHER

    def _kind(self, name: str) -> Kind:
        array = self._arrays[name]
        if isinstance(array, Unusable):
            return Kind.OTHER
        if len(array.shape) == 2:
            return Kind.VECTOR
        return Kind.NUMBER if array.dtype.kind in "iuf" else Kind.TEXT

    def _array(self, name: str) -> Points:
        array = self._arrays[name]
        assert not isinstance(array, Unusable)
        return array

    def column(self, name: str) -> pa.Array:
        values = whole(self._array(name)).ravel()
        if values.dtype.kind == "S":
            return pa.array(np.char.decode(values, errors="replace"))
        return pa.array(values.astype(values.dtype.newbyteorder("=")))

    def points(self, names: list[str]) -> Points:
        if self.kinds[names[0]] is Kind.VECTOR:
            return self._array(names[0])
        for name in names:
            if self._array(name).dtype.kind not in "biuf":
                raise InputError(f"{name or 'the array'} holds text, not numbers; embed it first")
        if len(names) == 1:
            return whole(self._array(names[0])).reshape(-1, 1)
        return np.column_stack([whole(self._array(name)) for name in names])


def read_npy(path: Path) -> Table:
    with path.open("rb") as stream:
        np.lib.format.read_magic(stream)  # np.load would take any other file for a pickle
    try:
        array = np.load(path.absolute(), mmap_mode="r")
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise InputError(
            "it holds pickled Python objects, which are never loaded; "
            "save one numeric array, such as np.stack(rows)"
        ) from error
    if array.dtype.names:
        return ArrayTable({name: _checked(array[name], name) for name in array.dtype.names})
    return ArrayTable({"": _checked(array, "the array")})


def by_path(points: Points) -> Points:
    """A whole mapped file as rows that hold no open file, of which a process may have few."""
    if not (isinstance(points, np.memmap) and points.filename and points.flags.forc):
        return points
    order: Literal["C", "F"] = "C" if points.flags.c_contiguous else "F"
    shape = (points.shape[0], points.shape[1])
    return MappedRows(Path(points.filename), points.offset, shape, points.dtype.str, order)


def read_npz(path: Path) -> Table:
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
        if {"format", "data", "shape"} <= set(archive):
            raise InputError(
                "it holds a sparse matrix; reduce it to dense columns first, for example with "
                "sklearn.decomposition.TruncatedSVD, or save matrix.toarray() if that fits"
            )
        return ArrayTable({name: _member(archive, name) for name in archive})


def _member(archive: Mapping[str, Any], name: str) -> NDArray[Any] | Unusable:
    try:
        return _checked(np.asarray(archive[name]), name)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return Unusable(f"{name} holds pickled Python objects, which are never loaded")


def _checked(array: NDArray[Any], name: str) -> NDArray[Any] | Unusable:
    if array.dtype.kind not in ("biufSUM" if array.ndim == 1 else "biuf"):
        return Unusable(f"{name} holds {array.dtype.name} values, not real numbers")
    return array if array.ndim in (1, 2) else _misshapen(name, array.shape)


def _misshapen(name: str, shape: tuple[int, ...]) -> Unusable:
    return Unusable(f"{name} has shape {shape}; reshape it to rows × features")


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
    arrays: dict[str, Points | Unusable] = {}
    for name, entry in header.items():
        shape, dtype = tuple(entry["shape"]), _SAFETENSORS_DTYPES.get(entry["dtype"])
        if dtype is None:
            arrays[name] = Unusable(f"{name} is {entry['dtype']}; convert it to float16 or float32")
        elif len(shape) not in (1, 2):
            arrays[name] = _misshapen(name, shape)
        else:
            offset = start + entry["data_offsets"][0]
            rows = MappedRows(path.absolute(), offset, (shape[0], (*shape, 1)[1]), dtype)
            arrays[name] = rows if len(shape) == 2 else whole(rows).ravel()
    return ArrayTable(arrays)


def read_fvecs(path: Path) -> Table:
    """Each row is an int32 that gives its length, then that many float32 values."""
    words = np.memmap(path, "<i4", "r")
    width = int(words[0]) + 1
    if width < 2 or len(words) % width:
        raise ValueError(f"its size does not fit rows of {width - 1:,} values")
    lengths = words[::width]
    # A spread of rows shows a mixture of lengths without reading a huge file twice.
    if (lengths[:: max(1, len(lengths) // 4096)] != width - 1).any() or lengths[-1] != width - 1:
        raise ValueError("its rows are not all of one length")
    return ArrayTable({"": MappedRows(path.absolute(), 0, (len(lengths), width), "<f4", margin=1)})
