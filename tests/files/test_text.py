"""Delimited text as people save it gives the clean file's numbers."""

import csv
import gzip
import io
import lzma
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpudpc.files import read

X = np.round(np.random.default_rng(0).normal(size=(14, 3)) * 40, 2)
WORDS = [f"café no. {'abcdefghijklmn'[i]}" for i in range(len(X))]


def lines(separator=",", cell="{:.2f}", decimal=".", points=X):
    rows = ([cell.format(v).replace(".", decimal) for v in row] for row in points)
    return [separator.join(row) for row in rows]


def text(*parts, end="\n"):
    return "".join(line + end for part in parts for line in part)


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        path = tmp_path / "table.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **options)

    return load


FORMS = {
    "commas": text(lines()),
    "comma and space": text(["x, y, z"], lines(", ")),
    "semicolons": text(["x;y;z"], lines(";")),
    "bars": text(["x | y | z"], lines(" | ")),
    "tabs": text(lines("\t")),
    "spaces": text(["x y z"], lines(" ")),
    "aligned": text(["        x        y        z"], lines("", "{:9.2f}")),
    "aligned by tabs": text(lines("\t\t")[:5], lines("\t")[5:]),
    "tabs and spaces": text([line.replace(",", " ", 1).replace(",", "\t") for line in lines()]),
    "decimal commas, semicolons": text(lines(";", decimal=",")),
    "decimal commas, tabs": text(["x\ty\tz"], lines("\t", decimal=",")),
    "decimal commas, spaces": text(lines(" ", decimal=",")),
    "decimal commas, aligned": text(["x y z"], lines("", "{:9.2f}", decimal=",")),
    "decimal commas, quoted": text(["x,y,z"], lines(",", '"{:.2f}"', decimal=",")),
    "exponents": text(lines(" ", "{:.18e}")),
    "Fortran exponents": text(lines(" ", "{:.6E}")).replace("E", "D"),
    "plus signs": text(lines(",", "{:+.2f}")),
    "typographic minus": text(lines()).replace("-", "\u2212"),
    "CRLF": text(["x,y,z"], lines(), end="\r\n"),
    "CR": text(["x,y,z"], lines(), end="\r"),
    "no last line end": text(lines()).rstrip(),
    "BOM": text(lines()).encode("utf-8-sig"),
    "UTF-16": text(["x\ty\tz"], lines("\t"), end="\r\n").encode("utf-16"),
    "title": text(["Results of run 7, March", "", "x,y,z"], lines()),
    "title with a year": text(["Run 7 2024", "x y z"], lines(" ")),
    "title of two words": text(["My data"], lines(" ")),
    "title with numbers, no header": text(["Run 7 2024", ""], lines(" ")),
    "title, no header": text(["My data"], lines()),
    "padded title": text(["Results;;", ";;", "x;y;z"], lines(";", decimal=",")),
    "title as wide as the table": text(["Results of 2024", "x y z"], lines(" ")),
    "title of three parts": text(["Run 7, lab B, March", "x,y,z"], lines()),
    "export details": text(["Exported,2024-01-05", "Rows,14", "", "x,y,z"], lines()),
    "Excel's separator line": text(["sep=;", "x;y;z"], lines(";")),
    "blank rows": text(["", "x,y,z", ""], lines()[:4], ["", "  ", ",,"], lines()[4:], [",,", ""]),
    "savetxt header": text(["# x y z"], lines(" ")),
    "comments": text(["# made today"], lines()[:3], ["# 3 rows left out"], lines()[3:]),
    "trailing separators": text(["x,y,z"], [line + "," for line in lines()]),
    "numbered header": text(["0,1,2"], lines()),
    "numbered header after a name": text(["id,0,1,2"], [f"{i},{v}" for i, v in enumerate(lines())]),
    "years as header": text(["2019,2020,2021"], lines()),
    "pandas index": text([",0,1,2"], [f"{i},{line}" for i, line in enumerate(lines())]),
    "index, no header": text([f"{i},{line}" for i, line in enumerate(lines())]),
    "filtered index": text([",x,y,z"], [f"{3 * i},{line}" for i, line in enumerate(lines())]),
    "index saved twice": text(
        [",Unnamed: 0,x,y,z"], [f"{i},{i},{line}" for i, line in enumerate(lines())]
    ),
    "R's row names": text(['"x" "y" "z"'], [f'"{i + 1}" {v}' for i, v in enumerate(lines(" "))]),
    "totals": text(["name,x,y,z"], [f"a,{line}" for line in lines()], ["Total,1,2,3"]),
    "hashtags": text(["tag,x,y,z"], [f"#tag,{line}" for line in lines()]),
    "sentences": text(["t,x,y,z"], [f"it's a big brown fox number 3,{v}" for v in lines()]),
    "JSON vectors": text(["t,v"], [f'"so, yes","[{v}]"' for v in lines(", ")]),
    "bare JSON vectors": text([f"[{v}]" for v in lines(", ")]),
    "NumPy vectors": text(["t,v"], [f'a b,"[ {v}\n]"' for v in lines("  ")]),
    "NumPy scalars": text(["t,v"], [f'a,"[{v}]"' for v in lines(", ", "np.float32({:.2f})")]),
    "Postgres vectors": text(["t\tv"], [f"a b\t{{{v}}}" for v in lines()]),
    "vectors with spaces": text(["t,v,year"], [f"a,{v},1999" for v in lines(" ")]),
    "vectors with commas": text(["t\tv"], [f"a b\t{v}" for v in lines()]),
    "quotes that pair up, tabs": text(["t\tx\ty\tz"], [f'"\t{v}' for v in lines("\t")]),
    "quotes and signs as words": text(
        [f"{w} {v}" for w, v in zip('a"b#c"defghijk', lines(" "), strict=True)]
    ),
    "numbered names": text(["t,x,y,z"], [f"Sample 12345,{v}" for v in lines()]),
    "semicolons in text": text(["t,x,y,z"], [f"a; b; c; d; e,{v}" for v in lines()]),
    "many comments": text(["# note"] * 300, lines()),
    "a column named true": text(["x,true,z"], lines()),
    "units": text(["x,y,z", "kg,m,s"], lines()),
    "no units": text(["x,y,z", "-,-,-"], lines()),
    "two header rows": text(["size,size,time", "x,y,z"], lines()),
    "accountants' brackets": re.sub(r"-([\d.]+)", r"(\1)", text(lines())),
    "trailing minus": re.sub(r"-([\d.]+)", r"\1-", text(["x,y,z"], lines())),
    "full-width digits": text(["x,y,z"], lines()).replace("1", "\uff11"),
    "tensors": text(["t,v"], [f"a,\"tensor([{v}], device='cuda:0')\"" for v in lines(", ")]),
    "vectors with decimal commas": text(["t\tv"], [f"a\t[{v}]" for v in lines("; ", decimal=",")]),
    "stray quotes, tabs": text(["t\tx\ty\tz"], [f'"Hi, he said\t{v}' for v in lines("\t")]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(load, form):
    np.testing.assert_array_equal(load(FORMS[form]).points, X)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_text_survives_its_encoding(load, encoding):
    content = text(["Größe,x,y,z"], [f"{w},{v}" for w, v in zip(WORDS, lines(), strict=True)])
    assert load(content.encode(encoding)).carried["Größe"].to_pylist() == WORDS


def test_another_encoding_can_be_named(load):
    data = load("имя,x\nдля,1.5\nжил,2.5\n".encode("cp1251"), encoding="cp1251")
    assert data.carried["имя"].to_pylist() == ["для", "жил"]


@pytest.mark.parametrize(
    ("name", "codec"), [("x.csv.gz", gzip), ("X.CSV.GZ", gzip), ("x.xz", lzma)]
)
def test_compressed(tmp_path, name, codec):
    (tmp_path / name).write_bytes(codec.compress(text(lines()).encode()))
    np.testing.assert_array_equal(read(tmp_path / name).points, X)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("0\n0\n5\n", {}, [[0], [0], [5]]),
        ("x\n1.5\n2\n", {}, [[1.5], [2]]),
        ("1.5,2\n", {}, [[1.5, 2]]),
        ("0,1\n1,0\n5,5\n", {}, [[0, 1], [1, 0], [5, 5]]),
        ("0,0\n1.5,2.5\n", {}, [[0, 0], [1.5, 2.5]]),
        ('x,y\n"1,234.5",1\n"12,000",2\n', {}, [[1234.5, 1], [12000, 2]]),
        ("x;y\n1.234,5;1\n12 000;2\n", {}, [[1234.5, 1], [12000, 2]]),
        ("x;y\n1,234;1\n5,678;2\n", {}, [[1.234, 1], [5.678, 2]]),
        ("x\ty\n1,234\t1\n5,678\t2\n", {"decimal": "point"}, [[1234, 1], [5678, 2]]),
        ("x\n1,5\n2,25\n", {"decimal": "comma"}, [[1.5], [2.25]]),
        ("x\n1,5\n2,25\n", {"decimal": "point"}, [[1, 5], [2, 25]]),
        ("x:y\n1:2\n3:4\n", {"separator": ":"}, [[1, 2], [3, 4]]),
        ("x\ty\n1 000\t2\n", {"separator": "tab"}, [[1000, 2]]),
        (
            "x;y\n950;1\n1.050;2\n12.300;3\n",
            {"decimal": "comma"},
            [[950, 1], [1050, 2], [12300, 3]],
        ),
        ("x;y\n0.950;1\n1.050;2\n", {}, [[0.95, 1], [1.05, 2]]),
        ("x,share\n1,12.5%\n2,3%\n", {"columns": ["share"]}, [[12.5], [3]]),
        ("0,1,2\n7,9,4\n", {"header": True}, [[7, 9, 4]]),
        ("0,1,2\n7,9,4\n", {"header": False}, [[0, 1, 2], [7, 9, 4]]),
    ],
)
def test_small_tables(load, content, options, expected):
    np.testing.assert_array_equal(load(content, **options).points, expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x,y\n1,2\n3,oops\n5,6\n", r"line 3 \(row 1\), column 'y': 'oops'"),
        ("x,y\n1,2\n\n3,\n5,6\n", r"line 4 \(row 1\), column 'y': the cell is empty"),
        ("x\ty\n1\t2\n\t4\n5\t6\n", r"line 3 \(row 1\), column 'x': the cell is empty"),
        ("1.5,oops\n3,4\n5,6\n", r"line 1 \(row 0\), column '1': 'oops'"),
        ("a,b,1.5\n1,3,4\n2,5,6\n", r"line 1 \(row 0\), column '0': 'a'"),
        ("x,y\nNA,NA\n3,4\n5,6\n", r"line 2 \(row 0\), column 'x': 'NA'"),
        ("my x,my y\nNA,NA\n3,4\n5,6\n", r"line 2 \(row 0\), column 'my x': 'NA'"),
        ("x y\nNA NA\n3 4\n5 6\n", r"line 2 \(row 0\), column 'x': 'NA'"),
        ("t,x\nso it goes,oops\nb,4\nc,6\n", r"line 2 \(row 0\), column 'x': 'oops'"),
        ("x,y\n1,NA\n2,NA\n3,NA\n4,7\n", r"line 2 \(row 0\), column 'y': 'NA'"),
        ("x,y\n1,5%\n2,6%\n3,7\n", r"column 'y': '5%'"),
        ("x,y\n1,2\n3,nan\n", r"line 3 \(row 1\), column 'y': 'nan'"),
        ('t,x\n"a\nb",1\nc,?\nd,3\n', r"line 4 \(row 1\), column 'x'"),
        ("x,y\n1,2\n3\n5,6\n", r"line 3 \(row 1\) has 1 cell"),
        ("1.5\n1,2.5\n5,6\n", r"line 1 \(row 0\) has 1 cell"),
        ("x,y\n1,2\n3,4,5\n5,6\n", r"line 3 \(row 1\) has 3 cells"),
        ('t,x\na,1\n"b,2\nc,3\n', "quotation mark"),
        ('v\n"[1, 2]"\n"[1, 2, 3]"\n"[3, 4]"\n', r"\(row 1\), column 'v': the vector has 3"),
        ("t,v\na,[1. 2. ... 4.]\nb,[1. 2. ... 5.]\n", "cut short"),
        ("x\ty\n1,234\t1\n5,678\t2\n", "decimals or thousands.*--decimal"),
        ("x;y\n950;1\n1.050;2\n12.300;3\n", "'1.050'.*decimals or thousands.*--decimal"),
        ("x\n1,5\n2,25\n", "two numbers or one.*--decimal"),
        ("0,1,2\n7,9,4\n8,8,1\n", "--header or --no-header"),
        ("x,y\n", "no rows"),
        ("\n \n", "empty"),
        ("name,town\nAda,Bath\n", "no numbers to cluster"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_a_bad_table_is_refused_with_the_place_and_cause(load, content, cause):
    with pytest.raises(ValueError, match=rf"table\.txt: .*{cause}"):
        load(content)


def test_the_summary_says_what_was_passed_over(load):
    summary = load("x,share\n1.5,12.5%\n,\n\n2.5,3%\n,\n").summary()
    assert "with a unit, clustered only if --columns names them: share" in summary
    assert "left out: 1 line of only separators" in summary


def test_a_decimal_mark_far_down_is_not_guessed(load):
    with pytest.raises(ValueError, match="decimals or thousands"):
        load("x\ty\n" + "5\t7\n" * 20_000 + "1,234\t1\n")


@pytest.mark.parametrize("width", [30, 384])
def test_arrays_that_pandas_wraps_over_lines(tmp_path, width):
    points = np.random.default_rng(0).normal(size=(60, width))
    frame = pd.DataFrame({"text": 'say "hi", then go', "n_tokens": 7, "embedding": list(points)})
    for table in (frame, frame[["embedding"]]):
        table.to_csv(tmp_path / "t.csv", index=table is frame)
        np.testing.assert_allclose(read(tmp_path / "t.csv").points, points, atol=1e-8)


def test_a_very_wide_table(load):
    points = np.random.default_rng(0).integers(100, size=(5, 20_000)) / 4
    content = text([",".join(f"gene_{j}" for j in range(20_000))], lines(points=points))
    np.testing.assert_array_equal(load(content).points, points)


@pytest.mark.parametrize("sizes", ["", "14 9\n"], ids=["GloVe", "word2vec"])
@pytest.mark.parametrize("end", ["\n", " \n", "\r\n"])
def test_word_vectors(load, sizes, end):
    words = ["the", ",", '"', "#", "1990", "a\u00a0b", ". . .", *'%ab"cd', "total"]
    rows = [f"{w} {v}" for w, v in zip(words, lines(" ", points=np.tile(X, 3)), strict=True)]
    content = sizes + text(rows, end=end)
    data = load(content)
    np.testing.assert_array_equal(data.points, np.tile(X, 3))
    assert data.carried["word"].to_pylist() == words
    with pytest.raises(ValueError, match=rf"line {14 + bool(sizes)}: the vector has 7 values"):
        load(content.rstrip().rsplit(" ", 2)[0])


def test_word_vectors_that_claim_more_words(load):
    with pytest.raises(ValueError, match="gives 9,000,000,000 words, but it holds 2"):
        load("9000000000 2\na 1.5 2\nb 3 4\n")


def test_a_stray_word_far_down_is_found(load):
    rows = lines(points=np.tile(X, (300, 1)))
    rows[4001] = "1,two,3"
    with pytest.raises(ValueError, match=r"line 4002 \(row 4001\), column '1'"):
        load(text(rows))


@settings(max_examples=60)
@given(
    separator=st.sampled_from(",;\t|"),
    words=st.lists(st.text("ab é,;|'\"\n\t", max_size=12), min_size=3, max_size=8),
    width=st.integers(1, 4),
    seed=st.integers(0, 99),
)
def test_what_a_csv_writer_writes_is_read_back(tmp_path_factory, separator, words, width, seed):
    points = np.random.default_rng(seed).normal(size=(len(words), width))
    words = [f"a{word}z" for word in words]
    content = io.StringIO()
    rows = [[word, *row] for word, row in zip(words, points.tolist(), strict=True)]
    csv.writer(content, delimiter=separator).writerows([["text", *"pqrs"[:width]], *rows])
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    path.write_bytes(content.getvalue().encode())
    data = read(path)
    np.testing.assert_array_equal(data.points, points)
    assert data.carried["text"].to_pylist() == words
