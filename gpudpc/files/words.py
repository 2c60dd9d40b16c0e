"""Word vectors as text: word2vec's and fastText's, with their sizes first, and GloVe's."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from gpudpc.errors import InputError
from gpudpc.files import cells, vectors
from gpudpc.files.arrays import ArrayTable
from gpudpc.files.columns import Table
from gpudpc.files.streams import Text

_SIZES = re.compile(r"(\d+) (\d+) *")
_ROW = re.compile(r"[^ \t]+(?: [-+.\deE]+)+ ?")
_MIN_GLOVE_WIDTH = 8  # a narrower table is read as any other, with numbered columns


def read_word_vectors(text: Text) -> Table | None:
    """None if the text is some other table. Words may be quotation marks, numbers or `#`."""
    head = [line for _, line in islice(_lines(text), 20)]
    sizes = _SIZES.fullmatch(head[0]) if head else None
    rows = head[bool(sizes) :]
    if not rows or not all(map(_ROW.fullmatch, rows[:3])):
        return None
    width = len(rows[0].split(" ")) - 1
    words = [row.partition(" ")[0] for row in rows]
    is_glove = width >= _MIN_GLOVE_WIDTH and "." in rows[0][len(words[0]) :]
    if sizes is None and not (is_glove and _are_words(words)):
        return None
    if sizes is not None and (int(sizes[2]) != width or width < 2):
        return None
    table = _table(islice(_lines(text), bool(sizes), None), width)
    if sizes is not None and (count := len(table.column("word"))) != int(sizes[1]):
        raise InputError(f"its first line gives {int(sizes[1]):,} words, but it holds {count:,}")
    return table


def _are_words(first_cells: list[str]) -> bool:
    """As opposed to numbers, or to the start of a line with other separators."""
    others = sum(
        cells.is_number(c) or bool(re.search(r'.[,;|]|^\[|^".+"$', c)) for c in first_cells
    )
    return 2 * others < len(first_cells)


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    stripped = (line.rstrip(" \n") for line in text.lines())
    return ((number, line) for number, line in enumerate(stripped, 1) if line)


def _table(lines: Iterator[tuple[int, str]], width: int) -> Table:
    words, blocks = [], []
    while batch := list(islice(lines, 1 + vectors.BLOCK_VALUES // width)):
        tails = []
        for _, line in batch:
            # A few of GloVe's words have spaces in them.
            *word, tail = line.split(" ", max(1, line.count(" ") - width + 1))
            words.append(" ".join(word))
            tails.append(tail)
        try:
            blocks.append(vectors.matrix(pa.array(tails, cells.TEXT), width))
        except cells.BadCell as error:
            raise InputError(f"line {batch[error.row][0]}: {error}") from None
    return ArrayTable({"word": pa.array(words, cells.TEXT), "vector": np.concatenate(blocks)})
