"""Opening a file that may be compressed, and refusing one that memory cannot hold."""

import io
import lzma
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpudpc.backends.host import free_host_memory
from gpudpc.errors import InputError
from gpudpc.sizes import format_memory

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}

# A table of numbers has too few letters to tell one legacy code page from another, so Windows'
# western one is the only such candidate; --encoding names any other.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CHECK_BYTES = 4 << 20


def check_fits(size: int) -> None:
    """Refuse to go on if this many more bytes are needed than are free."""
    if size > _CHECK_BYTES and size > (free := free_host_memory()):
        raise InputError(
            f"it holds, or claims to, more than fits in memory: at least {format_memory(size)} "
            f"more is needed, and {format_memory(free)} is free"
        )


def unpacked(path: Path, held: float = 1.0) -> io.BufferedReader:
    """The file's contents. Reading ends in an error if `held` times what was read is not free."""
    codec = CODECS.get(path.suffix.lower())
    source = lzma.open(path) if codec == "xz" else pa.input_stream(path, codec)  # noqa: SIM115
    return io.BufferedReader(_Metered(source, held), 1 << 20)


class Text:
    """A text file, which can be read more than once."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        with unpacked(path, held=3) as stream:
            self._bytes = b"".join(iter(lambda: stream.read(_CHECK_BYTES), b""))
        self._encoding = encoding or _encoding(self._bytes)

    def lines(self) -> io.TextIOWrapper:
        try:
            return io.TextIOWrapper(io.BytesIO(self._bytes), self._encoding)
        except LookupError as error:
            raise InputError(f"{error}; check --encoding") from error


def _encoding(raw: bytes) -> str:
    import chardet  # slow to load, and binary formats do without it

    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(
            "it is not text, and the ending of its name is not that of a format that is read, "
            "such as .npy, .parquet or .h5"
        )
    return found


class _Metered(io.RawIOBase):
    """A small file can unpack to any size, and a container kills a process without warning."""

    def __init__(self, source: Any, held: float) -> None:
        self._source, self._held = source, held
        self._read = self._checked = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._source.readinto(memoryview(buffer)[:_CHECK_BYTES])
        self._read += count
        if self._read >= self._checked + _CHECK_BYTES:
            self._checked = self._read
            check_fits(int(self._held * self._read))
        return count

    def close(self) -> None:
        self._source.close()
        super().close()
