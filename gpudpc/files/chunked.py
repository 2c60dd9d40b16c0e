"""HDF5 files and Zarr stores: trees of arrays, which are read in chunks."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudpc.errors import InputError
from gpudpc.files.anndata import AnnDataTable
from gpudpc.files.arrays import ArrayTable, Stored
from gpudpc.files.columns import Table
from gpudpc.files.dataset import Values
from gpudpc.files.extras import library
from gpudpc.files.lazy import FileRows, MappedRows
from gpudpc.files.streams import check_fits


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    """The root of a Zarr store, which is a folder, or of an HDF5 file."""
    if path.is_dir():
        yield library("zarr", "zarr").open(path, mode="r")
    else:
        with library("h5py", "hdf5").File(path, "r") as file:
            yield file


def read_tree(path: Path, transposed: bool = False) -> Table:
    path = path.absolute()
    with _open(path) as root:
        nodes = _nodes(root)
        groups = {name: dict(node.attrs) for name, node in nodes if not hasattr(node, "shape")}
        arrays = {
            name: _stored(path, name, node, transposed)
            for name, node in nodes
            if getattr(node, "shape", None) is not None
        }
    if path.suffix.lower() == ".h5ad" or groups.get("", {}).get("encoding-type") == "anndata":
        return AnnDataTable(arrays, groups)
    return ArrayTable(arrays)


def _nodes(root: Any) -> list[tuple[str, Any]]:
    """Every group and array, by its path. Links to other files are not followed."""
    nodes = [("", root)]
    if hasattr(root, "members"):
        nodes += sorted(root.members(max_depth=None))
    elif hasattr(root, "visititems"):
        root.visititems(lambda *node: nodes.append(node))
    return nodes


def _check(name: str, array: Any, whole: bool = True) -> None:
    """Refuse an array whose values are not the file's own, or would be unpickled.

    Both libraries give zeros for what was never written, as when a copy or a job broke off, so a
    `whole` array must have all its chunks.
    """
    name = name or "the array"
    if hasattr(array, "metadata"):
        codecs = [array.metadata.to_dict().get(key) for key in ("filters", "compressor", "codecs")]
        if "pickle" in json.dumps(codecs, default=repr).lower():
            raise InputError(f"{name} holds pickled Python objects, which are never loaded")
        claimed = prod(_chunk_grid(array.shape, array.shards or array.chunks))
        folder = Path(array.store.root, array.path)
        files = (file for file in folder.rglob("*") if file.is_file())
        held = sum(not file.name.startswith((".", "zarr.json")) for file in files)
    elif array.external or array.is_virtual:
        raise InputError(f"{name} is stored in other files; read those themselves")
    elif array.chunks:
        claimed, held = prod(_chunk_grid(array.shape, array.chunks)), array.id.get_num_chunks()
    else:
        claimed, held = int(array.size > 0), int(array.id.get_storage_size() > 0)
    check_fits(prod(array.chunks or ()) * array.dtype.itemsize)
    if whole and held < claimed:
        raise InputError(
            f"{name} claims the shape {array.shape}, but only {held:,} of its {claimed:,} chunks "
            "are stored; if the rest are meant to be its fill value, pass the array in Python"
        )


def _chunk_grid(shape: tuple[int, ...], chunks: tuple[int, ...]) -> Iterator[int]:
    return (-(-side // max(chunk, 1)) for side, chunk in zip(shape, chunks, strict=True))


def _stored(path: Path, name: str, array: Any, transposed: bool) -> Stored:
    shape, dtype = tuple(array.shape), array.dtype
    if dtype.kind == "O":  # text of any length
        dtype = np.dtypes.StringDType()
    if transposed:
        shape = tuple(side for side in shape[::-1] if side != 1 or len(shape) != 2)
    stays = len(shape) == 2 and not transposed
    return Stored(shape, dtype, partial(_read, path, name, shape, transposed), stays)


def _read(path: Path, name: str, shape: tuple[int, ...], transposed: bool) -> Values:
    with _open(path) as root:
        array = root[name] if name else root
        # A column of labels may well be all zeros; the values of a sparse matrix may not.
        _check(name, array, whole=len(shape) == 2 or name.endswith(("/data", "/indices")))
        if len(shape) == 2 and not transposed:
            return _rows(path, name, array)
        if array.dtype.kind == "O":
            texts = array.asstr(errors="replace") if hasattr(array, "asstr") else array
            return texts[...].astype(np.dtypes.StringDType())
        return array[...].T.reshape(shape)


def _rows(path: Path, name: str, array: Any) -> FileRows:
    offset = array.id.get_offset() if hasattr(array, "id") else None
    if offset is not None and array.dtype.kind in "iuf" and not array.file.userblock_size:
        if offset + array.nbytes > path.stat().st_size:
            raise ValueError(f"{name} claims the shape {array.shape}, which is more than it holds")
        return MappedRows(path, offset, array.shape, array.dtype.str)
    return ChunkedRows(path, name, tuple(array.shape), array.dtype.str)


@dataclass(frozen=True, eq=False)
class ChunkedRows(FileRows):
    """A matrix in an HDF5 file or a Zarr store."""

    path: Path
    name: str
    stored_shape: tuple[int, ...]
    stored_dtype: str

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)

    @property
    def shape(self) -> tuple[int, int]:
        return self.stored_shape[0], self.stored_shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.stored_dtype).newbyteorder("=")

    def pieces(self, rows: NDArray[np.int64]) -> Iterator[NDArray[Any]]:
        try:
            with _open(self.path) as root:
                array = root[self.name] if self.name else root
                _check(self.name, array, whole=False)  # a model file may name any store
                # Whole chunks at a time, so that none is decoded twice.
                height = (array.chunks or (1,))[0]
                step = max(1, self.rows_per_piece // height) * height
                for part in np.split(rows, np.flatnonzero(np.diff(rows // step)) + 1):
                    if len(part):
                        yield array[int(part[0]) : int(part[-1]) + 1][part - part[0]]
        except (OSError, ValueError, RuntimeError, EOFError) as error:
            raise InputError(f"{self.path}: it is damaged, or cannot be read: {error}") from error
