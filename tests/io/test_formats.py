import csv
import datetime as dt
import io
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from typing import get_args

import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

from nearkin.errors import InputError
from nearkin.io.options import Format, ReadOptions
from nearkin.io.read import read_table
from nearkin.io.registry import COMMON_OPTIONS, FORMATS

ARFF = """% A comment, with 'a quote
@RELATION demo
@ATTRIBUTE 'the size' NUMERIC % in cm
@attribute grade{1, 2, NA}
@attribute note string
@attribute day date "dd/MM/yyyy"
@attribute Class {'a, b', "it's"}

@DATA
1.5, 1, '50% off', 01/02/2024, 'a, b'
% between rows
?, NA, 'it\\'s', ?, "it's" % after a row
"""
KEEL = """@relation demo
@attribute x real [0.0, 9.0]
@attribute n integer[1,5]
@attribute y {very high, low}
@inputs x
@outputs y
@data
1.5, 2, very high
<null>, 3, low
"""
ORANGE = """name\tx\tk\tw\ty
string\tc\t0 1\tc\td
meta\t\t\tignore\tclass
01\t1.5\t0\t1\t1
02\t~\t?\t1\t2
"""


def test_the_public_files(shared):
    with (shared / "files/EXPECTED.tsv").open() as file:
        expectations = list(csv.DictReader(file, delimiter="\t"))
    assert expectations
    for expected in expectations:
        table = read_table(shared / "files" / expected["file"])
        frame, label = table.frame, expected["label"]
        label = frame[:, int(label)] if label.isdecimal() else frame[label]
        numeric = sum(dtype.is_numeric() for dtype in frame.dtypes)
        found = {
            "rows": frame.height,
            "columns": frame.width,
            "numeric_columns": numeric,
            "nominal_columns": frame.width - numeric,
            "missing_cells": sum(frame.null_count().row(0)),
            "classes": label.drop_nulls().n_unique(),
        }
        assert found == {key: int(expected[key]) for key in found}, expected["file"]
        assert table.label in (None, label.name)
        assert not table.doubts


def test_arff(read):
    table = read(ARFF)
    assert table.frame.to_dict(as_series=False) == {
        "the size": [1.5, None],
        "grade": ["1", "NA"],
        "note": ["50% off", "it's"],
        "day": [dt.date(2024, 2, 1), None],
        "Class": ["a, b", "it's"],
    }
    assert (table.label, table.nominal, table.ignore) == ("Class", ("grade", "Class"), ())


def test_keel(read):
    table = read(KEEL)
    assert table.frame.rows() == [(1.5, 2, "very high"), (None, 3, "low")]
    assert (table.label, table.ignore) == ("y", ("n",))


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("@data\n1,a\n2\n", "Line 6 has 1 cell"),
        ("@data\n1,'a\n", "Line 5 cannot be read"),
        ("@data\n{2 1}\n", "Line 5 sets column 2"),
        ("@data\n{0 1\n", "Line 5 opens a sparse row"),
        ("@data\nx,a\ny,b\n", "declared numeric but has 'x' on line 5"),
        ("@attribute bag relational\n", "Line 4 declares"),
        ("1,a\n", "Line 4 should be an @attribute"),
        ("@data\n", "no rows"),
        ("", "no @data"),
    ],
)
def test_bad_arff(read, ending, message):
    with pytest.raises(InputError, match=message):
        read("@relation r\n@attribute x real\n@attribute y {a,b}\n" + ending)


def random_table(rng, letters):
    def word():
        return "w" + "".join(rng.choices(letters, k=rng.randrange(4))) + "z"

    levels = [rng.choice([None, [word(), "7", word()]]) for _ in range(rng.randint(1, 5))]
    names = [f"{word()}{position}" for position in range(len(levels))]
    rows = [
        tuple(rng.choice([None, *(these or [0, 3, rng.gauss(0, 9) ** 7])]) for these in levels)
        for _ in range(rng.randint(1, 12))
    ]
    return names, levels, rows


@pytest.mark.parametrize("dialect", ["dense", "sparse", "keel"])
@pytest.mark.parametrize("seed", range(30))
def test_arff_round_trip(read, seed, dialect):
    rng = random.Random(seed)
    names, levels, rows = random_table(rng, "ab" if dialect == "keel" else "a ,%{}'\"\\\n\té?")
    comma, mark = rng.choice([",", ", ", " ,\t"]), rng.choice("'\"")

    def spell(cell):
        if cell is None:
            return "<null>" if dialect == "keel" else "?"
        if not isinstance(cell, str) or cell.isalnum():
            return str(cell)
        escapes = {"\\": "\\\\", mark: "\\" + mark, "\n": "\\n", "\t": "\\t"}
        return mark + cell.translate(str.maketrans(escapes)) + mark

    lines = ["@relation r"]
    for name, these in zip(names, levels, strict=True):
        kind = f"{{{comma.join(map(spell, these))}}}" if these else "real"
        lines.append(f"@attribute {spell(name)} {kind}")
    lines += [f"@outputs {names[-1]}"] * (dialect == "keel") + ["@data"]
    for row in rows:
        kept = [f"{i} {spell(c)}" for i, c in enumerate(row) if c != (levels[i] or [0])[0]]
        sparse = f"{{{comma.join(kept)}}}"
        lines.append(sparse if dialect == "sparse" else comma.join(map(spell, row)))
    table = read(rng.choice(["\n", "\r\n", " % note\n"]).join(lines))
    assert (table.frame.columns, table.frame.rows()) == (names, rows)
    assert table.nominal == tuple(name for name, these in zip(names, levels, strict=True) if these)
    assert table.label == (names[-1] if dialect == "keel" else None)


def test_orange(read):
    table = read(ORANGE, "table.tab")
    assert table.frame.rows() == [("01", 1.5, "0", 1, "1"), ("02", None, None, 1, "2")]
    assert (table.label, table.nominal, table.ignore) == ("y", ("k", "y"), ("name", "w"))


def test_a_tab_file_without_orange_types_is_plain(read):
    assert read("a\tb\nc\td\n1\t2\n", "table.tab", header=True).frame.height == 2


@pytest.mark.parametrize("seed", range(30))
def test_orange_round_trip(read, seed):
    rng = random.Random(seed)
    names, levels, rows = random_table(rng, "a ,;é'")
    rows *= rng.choice([1, 500])
    listed = [" ".join(level.replace(" ", "\\ ") for level in these or ()) for these in levels]
    label = rng.choice([None, *names])
    lines = [
        names,
        [rng.choice([text, "d", "discrete"]) if text else "c" for text in listed],
        ["class" if name == label else "" for name in names],
        *(["?" if cell is None else str(cell) for cell in row] for row in rows),
    ]
    table = read("\n".join(map("\t".join, lines)), "table.tab")
    assert (table.frame.columns, table.frame.rows(), table.label) == (names, rows, label)


def test_libsvm(read):
    table = read("# note\n+1 1:0.5 3:2\r\n-1\r\n-1 2:1e-3 # end\n", "table")
    assert table.frame.columns == ["label", "1", "2", "3"]
    assert table.frame.rows() == [(1, 0.5, 0, 2), (-1, 0, 0, 0), (-1, 0, 0.001, 0)]
    assert table.label == "label"
    assert read("1 0:5 1:6\n").frame.to_dicts() == [{"label": 1, "0": 5, "1": 6}]


@pytest.mark.parametrize("line", ["1 2:1 1:1", "1 1:x", "1,2 1:1", "1 1"])
def test_bad_libsvm(read, line):
    with pytest.raises(InputError, match="Line 2 is not one label"):
        read(f"1 1:1\n{line}\n")


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", ">i2", "u1"])
def test_npy(read, dtype):
    assert read(npy(np.array([[1, 2], [3, 4]], dtype))).frame.rows() == [(1, 2), (3, 4)]


def test_structured_npy(read):
    array = np.array([(np.nan, b"a"), (2, b"b")], [("x", "f4"), ("k", "S1")])
    assert read(npy(array)).frame.to_dict(as_series=False) == {"x": [None, 2], "k": ["a", "b"]}


@pytest.mark.parametrize(
    ("array", "message"), [(np.ones((2, 2, 2)), "Reshape"), (np.ones((2, 2), complex), "real")]
)
def test_npy_that_is_no_table(read, array, message):
    with pytest.raises(InputError, match=message):
        read(npy(array))


X = np.array([[1.0, 0], [0, 4], [5, 6]])


def mat(variables, **options):
    content = io.BytesIO()
    scipy.io.savemat(content, variables, **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"X": X, "Y": [[1], [2], [1]]}, {}),
        ({"X": X, "Y": [1, 2, 1]}, {"format": "4"}),
        ({"X": scipy.sparse.csc_array(X), "Y": [1.0, 2, 1]}, {"do_compression": True}),
        ({"X": X.T, "Y": [1, 2, 1]}, {}),
        ({"genes": X, "Y": [1, 2, 1], "about": "text", "version": 2}, {}),
    ],
)
def test_mat(read, variables, options):
    table = read(mat(variables, **options), "table.mat")
    assert table.frame.rows() == [(1, 0, 1), (0, 4, 2), (5, 6, 1)]
    assert table.label == "Y"


def test_mat_with_text_labels_and_two_matrices(read):
    content = mat({"a": X, "b": -X, "labels": np.array(["no", "yes", "no"], object)})
    with pytest.raises(InputError, match=r"'a', 'b'.*--sheet"):
        read(content)
    assert read(content, sheet="b").frame.row(1) == (0, -4, "yes")


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def test_excel_finds_the_table_and_keeps_every_digit(read):
    rows = [["Title"], [], ["id", "x"], ["007", 1.23456789012e-12], [], ["012", "NA"], ["345", 2]]
    table = read(workbook(About=[["Some prose"]] * 30, Empty=[], Data=rows))
    assert table.frame.rows() == [("007", 1.23456789012e-12), ("012", None), ("345", 2)]


def test_excel_with_two_tables(read):
    content = workbook(One=[["a", "b"], [1, 2]], Two=[["a", "b"], [3, 4]])
    with pytest.raises(InputError, match=r"'One', 'Two'.*--sheet"):
        read(content)
    with pytest.raises(InputError, match="no sheet 'Three'"):
        read(content, sheet="Three")
    assert (
        read(content, sheet="Two").frame.rows() == read(content, sheet="1").frame.rows() == [(3, 4)]
    )


def test_excel_names_stray_cells_by_sheet_row(read):
    table = read(workbook(Data=[[], ["a", "b"], [1, 2], [3, 4], [5, "oops"]]))
    assert "'oops' on sheet row 5" in table.doubts["b"]


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def test_parquet_keeps_codes_as_text_but_doubts_amounts(read):
    amounts = [f"{number}.5" for number in range(20)] + ["oops"]
    frame = pl.DataFrame({"code": "12", "kind": "a", "amount": amounts})
    content = parquet(frame.cast({"kind": pl.Categorical}))
    table = read(content)
    assert (table.nominal, list(table.doubts)) == (("kind",), ["amount"])
    assert read(content, missing=["oops"]).frame.row(0) == ("12", "a", 0.5)


@pytest.mark.parametrize(
    "content",
    [npy(X), mat({"X": X}), workbook(Data=X.tolist()), parquet(pl.DataFrame(X))],
    ids=["npy", "mat", "excel", "parquet"],
)
def test_files_that_were_cut_short(read, content):
    with pytest.raises(InputError, match="Cannot read"):
        read(content[:-20])


@pytest.mark.parametrize(("name", "message"), [("absent.csv", "No such file"), ("", "directory")])
def test_paths_that_are_no_file(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / name)


def test_reading_from_several_threads(read):
    def work(number):
        return read(f"a,b\n{number},x\n" + "1,y\n" * 600, f"{number}.csv").frame[0, 0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == list(range(8))


def test_imports_stay_light(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,x\n")
    script = (
        "import sys, nearkin.cli.app; assert 'polars' not in sys.modules;"
        "from nearkin.io.read import read_table; read_table('table.csv');"
        "assert not {'scipy', 'sklearn', 'pandas', 'pyarrow', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("name", "options", "flag"),
    [
        ("t.parquet", {"skip": 1}, "--skip"),
        ("t.parquet", {"header": False}, "--no-header"),
        ("t.parquet", {"encoding": "cp1252"}, "--encoding"),
        ("t.csv", {"sheet": "0"}, "--sheet"),
        ("t.arff", {"skip_footer": 1}, "--skip-footer"),
        ("t.arff", {"decimal": "comma"}, "--decimal"),
        ("t.tab", {"delimiter": ";"}, "--delimiter"),
    ],
)
def test_an_option_that_the_format_cannot_honour_is_refused(read, name, options, flag):
    pl.DataFrame({"a": [1, 2]}).write_parquet(parquet := io.BytesIO())
    content = {
        "t.parquet": parquet.getvalue(),
        "t.csv": "a\n1\n2\n",
        "t.arff": "@relation r\n@attribute a numeric\n@data\n1\n2\n",
        "t.tab": "a\tb\nc\td\n\tclass\n1\tu\n2\tv\n",
    }[name]
    assert read(content, name).frame.height == 2
    with pytest.raises(InputError, match=f"{flag} does not apply"):
        read(content, name, **options)


def test_every_format_is_registered_with_real_options():
    assert set(FORMATS) == set(get_args(Format))
    honoured = {option for each in FORMATS.values() for option in each.options}
    assert honoured | set(COMMON_OPTIONS) == {field.name for field in fields(ReadOptions)}


def test_an_empty_parquet_file_gets_no_advice_on_headers(read):
    with pytest.raises(InputError, match=r"It has no rows\.$"):
        read(parquet(pl.DataFrame(X).clear()))


def test_a_sheet_with_only_a_header(read):
    with pytest.raises(InputError, match="--no-header"):
        read(workbook(Data=[["a", "b"]]))
