"""The arrays that PyTorch and MATLAB save."""

import pickle
from collections.abc import Iterator, Mapping
from math import prod
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa

from gpudpc.backends.arrays import to_host
from gpudpc.errors import InputError
from gpudpc.files import chunked
from gpudpc.files.arrays import ArrayTable, Unusable
from gpudpc.files.columns import Table
from gpudpc.files.extras import library
from gpudpc.files.streams import check_fits


def read_torch(path: Path) -> Table:
    """A tensor, a list of rows, or a dictionary of those and of lists of ids or texts."""
    torch = library("torch", "torch")
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_fits(sum(member.file_size for member in archive.infolist()))
    try:
        with path.open("rb") as stream:
            saved = torch.load(stream, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            "it is damaged, or holds Python objects other than tensors, which are never loaded; "
            "save a tensor or a dictionary of tensors"
        ) from error
    return ArrayTable(dict(_tensors(torch, saved, "")))


def _tensors(torch: Any, saved: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(saved, Mapping):
        for key, value in saved.items():
            yield from _tensors(torch, value, f"{name}/{key}" if name else str(key))
    elif torch.is_tensor(saved):
        yield name, _array(torch, saved, name)
    elif not isinstance(saved, list | tuple) or not saved:
        yield name, Unusable(f"{name or 'it'} holds {type(saved).__name__}, not a tensor")
    elif all(isinstance(item, str | int | float) for item in saved):
        yield name, pa.array(saved) if isinstance(saved[0], str) else np.array(saved)
    elif all(torch.is_tensor(row) and row.shape == saved[0].shape for row in saved):
        check_fits(len(saved) * saved[0].numel() * 8)
        rows = torch.stack(list(saved))
        yield name, _array(torch, rows[:, 0] if rows.shape[1:-1] == (1,) else rows, name)
    else:
        yield from _tensors(torch, dict(enumerate(saved)), name)


def _array(torch: Any, tensor: Any, name: str) -> Any:
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta:
        return Unusable(f"{name or 'the tensor'} is not a plain, dense tensor")
    if tensor.numel() * tensor.element_size() > tensor.untyped_storage().nbytes():
        raise ValueError(f"it claims the shape {tuple(tensor.shape)}, which is more than it holds")
    return to_host(tensor)


def read_matlab(path: Path) -> Table:
    """MATLAB has no 1-D arrays, so a single row or column counts as one."""
    from scipy.io import matlab

    try:
        with path.open("rb") as stream:
            if matlab.matfile_version(stream)[0] == 2:  # version 7.3 is HDF5, in Fortran's order
                return chunked.read_tree(path, transposed=True)
            dense = [shape for _, shape, kind in matlab.whosmat(stream) if kind != "sparse"]
            check_fits(8 * sum(map(prod, dense)))
            variables = matlab.loadmat(stream, spmatrix=False)
    except (matlab.MatReadError, UnboundLocalError) as error:  # the latter on an unknown class
        raise ValueError(error) from error
    return ArrayTable({k: _variable(v) for k, v in variables.items() if not k.startswith("__")})


def _variable(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.ndim != 2 or 1 not in value.shape:
        return value
    column = value.ravel()
    is_texts = column.dtype == object and all(cell.dtype.kind == "U" for cell in column)
    return pa.array(["".join(cell) for cell in column]) if is_texts else column
