"""Opening one file as a table, by the ending of its name."""

import lzma
import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from tokenize import TokenError

import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files import arrow, binary, chunked, scientific
from gpudpc.files.columns import Table
from gpudpc.files.dataset import ReadOptions, naming
from gpudpc.files.json_rows import read_json
from gpudpc.files.streams import CODECS, Text, unpacked
from gpudpc.files.text.records import read_records
from gpudpc.files.text.table import TextTable
from gpudpc.files.words import read_word_vectors

PARQUET = (".parquet", ".pq")
ARROW = (".arrow", ".feather", ".ipc")
JSON = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm")
BINARY: dict[str, Callable[[Path], Table]] = {
    ".npy": binary.read_npy,
    ".npz": binary.read_npz,
    ".safetensors": binary.read_safetensors,
    **{suffix: partial(binary.read_vecs, dtype) for suffix, dtype in binary.VECS_DTYPES.items()},
    **{suffix: partial(binary.read_bin, dtype) for suffix, dtype in binary.BIN_DTYPES.items()},
    **dict.fromkeys(PARQUET, arrow.ParquetTable),
    **dict.fromkeys(ARROW, arrow.read_arrow),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".h5ad", ".zarr"), chunked.read_tree),
    **dict.fromkeys((".pt", ".pth"), scientific.read_torch),
    ".mat": scientific.read_matlab,
}
_CONVERT = {
    **dict.fromkeys((".xls", ".ods"), "save the sheet as .xlsx or CSV"),
    **dict.fromkeys((".pkl", ".pickle"), "they can run code; save the array as .npy"),
}
# What the libraries raise for a damaged file, on purpose or by stumbling over it.
_DAMAGE = (
    *(ValueError, EOFError, LookupError, TypeError, OverflowError, RuntimeError, SyntaxError),
    *(TokenError, struct.error, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException),
)


def suffix_of(path: Path) -> str:
    """In lower case, and that of the contents for a compressed file."""
    suffix = path.suffix.lower()
    if is_zarr(path):
        return ".zarr"
    return path.with_suffix("").suffix.lower() if suffix in CODECS else suffix


def is_zarr(path: Path) -> bool:
    return path.is_dir() and any((path / n).exists() for n in ("zarr.json", ".zarray", ".zgroup"))


def is_unpacked_first(path: Path) -> bool:
    """Whether a table reads from a temporary copy. Parquet named .gz is compressed within."""
    suffix = suffix_of(path)
    if path.suffix.lower() not in CODECS or suffix not in (*BINARY, *WORKBOOKS):
        return False
    with path.open("rb") as stream:
        return stream.read(4) != b"PAR1"


@contextmanager
def opened(path: Path, options: ReadOptions) -> Iterator[Table]:
    """The file's table. Whatever goes wrong in reading it becomes an InputError that names it."""
    with naming(path):
        try:
            with _seekable(path) as source:
                yield _table(source, options)
        except InputError:
            raise
        except MemoryError as error:
            raise InputError("it holds, or claims to, more than fits in memory") from error
        except UnicodeError as error:
            raise InputError(
                f"cannot decode it ({error}); name its encoding with --encoding"
            ) from error
        except (OSError, *_DAMAGE) as error:
            if isinstance(error, OSError) and error.errno:
                raise InputError(f"cannot read it: {error.strerror}") from error
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"it is damaged, or is no {suffix_of(path)} file: {cause}") from error


@contextmanager
def _seekable(path: Path) -> Iterator[Path]:
    if not is_unpacked_first(path):
        yield path
        return
    with TemporaryDirectory(prefix="gpudpc-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder, f"unpacked{suffix_of(path)}")
        with unpacked(path) as source, copy.open("wb") as sink:
            shutil.copyfileobj(source, sink)
        yield copy


def _table(path: Path, options: ReadOptions) -> Table:
    suffix = suffix_of(path)
    if suffix in _CONVERT:
        raise InputError(f"{suffix} files are not read; {_CONVERT[suffix]}")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError("it is empty")
    if suffix in BINARY:
        return BINARY[suffix](path)
    if suffix in JSON:
        return read_json(path, options.encoding)
    if suffix in WORKBOOKS:
        from gpudpc.files.excel import read_workbook

        return read_workbook(path, options)
    text = Text(path, options.encoding)
    if suffix == ".arff":
        from gpudpc.files.arff import read_arff

        return read_arff(text)
    numbered = any(map(str.isdecimal, options.named_columns))
    is_guessed = not (options.separator or options.header or options.distances or numbered)
    if is_guessed and (words := read_word_vectors(text)):
        return words
    records, separator = read_records(text, options)
    del text  # as large as the file
    return TextTable(records, replace(options, separator=separator))
