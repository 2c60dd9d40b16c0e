"""Opening one file as a table, by the ending of its name."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files import arrays, arrow
from gpudpc.files.columns import Table
from gpudpc.files.dataset import Request, naming

READERS: dict[str, Callable[[Path], Table]] = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".safetensors": arrays.read_safetensors,
    ".fvecs": arrays.read_fvecs,
    **dict.fromkeys((".parquet", ".pq"), arrow.ParquetTable),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), arrow.read_arrow),
    **dict.fromkeys((".jsonl", ".ndjson"), arrow.read_json_lines),
}
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_CONVERT = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save the sheet as CSV"),
    **dict.fromkeys((".pt", ".pth", ".pkl", ".pickle"), "save the array as .npy or safetensors"),
    **dict.fromkeys((".h5", ".hdf5", ".h5ad", ".mat"), "save the array as .npy or CSV"),
    ".json": "save it as Parquet, or as .jsonl with one object a line",
}
# What the libraries raise for a damaged file. NumPy's header parser lets TokenError through.
_DAMAGE = (ValueError, EOFError, TokenError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


def suffix_of(path: Path) -> str:
    """In lower case, and that of the contents for a compressed file."""
    suffix = path.suffix.lower()
    return suffix_of(path.with_suffix("")) if suffix in _COMPRESSED else suffix


@contextmanager
def opened(path: Path, request: Request) -> Iterator[Table]:
    """The file's table. Whatever goes wrong in reading it becomes an InputError that names it."""
    with naming(path):
        try:
            yield _table(path, request)
        except InputError:
            raise
        except MemoryError as error:
            raise InputError(
                f"it holds, or claims to, more than fits in memory ({error})"
            ) from error
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror or error}") from error
        except _DAMAGE as error:
            cause = " ".join(str(error).split())
            raise InputError(f"it is damaged, or is no {suffix_of(path)} file: {cause}") from error


def _table(path: Path, request: Request) -> Table:
    suffix = suffix_of(path)
    if suffix in _CONVERT:
        raise InputError(f"{suffix} files are not read; {_CONVERT[suffix]}")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError("it is empty")
    if suffix in READERS:
        return READERS[suffix](path)
    from gpudpc.files.text.table import TextTable

    return TextTable(path, request)
