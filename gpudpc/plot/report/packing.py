"""The page's data as gzipped JSON in Base64, which no user's text can break out of."""

import base64
import json
import zlib
from bisect import bisect
from typing import Any

import numpy as np

MAX_BYTES = 11_500_000
_MAX_CHARACTERS = 40_000_000  # a browser takes too long to unpack more
_MIN_CUT = 40


def packed(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(zlib.compress(text.encode(errors="replace"), 4, wbits=31)).decode()


def packed_texts(columns: dict[str, list[str]], room: int) -> str:
    """The columns in `room` bytes. If need be, the longest cells are cut to one length."""
    lengths = np.array([len(cell) for cells in columns.values() for cell in cells], np.int64)
    characters = min(int(lengths.sum()), _MAX_CHARACTERS)
    while True:
        cut = max(_common_length(lengths, characters), _MIN_CUT)
        shown = [
            [name, [shortened(cell, cut) for cell in cells]] for name, cells in columns.items()
        ]
        result = packed({"columns": shown, "cut": cut if (lengths > cut).any() else None})
        if len(result) <= room or cut == _MIN_CUT:
            return result
        characters = int(0.95 * characters * room / len(result))


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"


def _common_length(lengths: Any, total: int) -> int:
    """The greatest length at which cutting leaves at most `total` characters."""
    candidates = range(int(lengths.max(initial=0)) + 1)
    return bisect(candidates, total, key=lambda cut: np.minimum(lengths, cut).sum()) - 1
