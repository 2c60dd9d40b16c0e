"""Amounts of memory as people write them."""

import math
import re
from numbers import Real

from gpudpc.errors import InputError

_UNITS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = re.compile(r"(\d+\.?\d*(?:e\d+)?|\.\d+)\s*(?:([kmgt])(i?))?b?")


def parse_memory(memory: float | str) -> int:
    """Bytes from a number, or from a size such as "2GB" or "512 MiB"."""
    if isinstance(memory, str) and (match := _SIZE.fullmatch(memory.strip().lower())):
        number, prefix, binary = match.groups("")
        memory = float(number) * (1024 if binary else 1000) ** _UNITS[prefix]
    if (
        isinstance(memory, bool)
        or not isinstance(memory, Real)
        or not 1 <= float(memory) < math.inf
    ):
        raise InputError(f"memory must be a number of bytes or a size like '2GB'; got {memory!r}")
    return int(float(memory))


def format_memory(size: float) -> str:
    power = min(int(math.log10(max(size, 1)) // 3), 4)
    return f"{size / 1000**power:.3g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"
