import csv
import io
import random

import pytest
from polars.testing import assert_frame_equal

from nearkin.errors import InputError
from nearkin.io.delimited import reader as delimited

LONG = "a,b,c\n" + "".join(f"{i % 7},{i}.5,x\n" for i in range(600))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2,x\n3,4,y\n5,6,x\n", ["0", "1", "2"], 3),
        ("1,2,rare\n3,4,y\n5,6,y\n", ["0", "1", "2"], 3),
        ("1,,\n3,4,5\n5,6,7\n", ["0", "1", "2"], 3),
        ("1,2\n3,4\n", ["0", "1"], 2),
        ('18.0  8  307.0\t"a b"\n15.0  8  ?\t"c"\n', ["0", "1", "2", "3"], 2),
        ("?,2\n3,4\n5,6\n", ["0", "1"], 3),
        ("p,x,s\ne,x,s\np,b,y\ne,x,y\n", ["0", "1", "2"], 4),
        ("# a longer note\n1 2\n3 4\n", ["0", "1"], 2),
        ("1,5;2,5\n3,5;0,5\n", ["0", "1"], 2),
        ("cap,odor\nx,p\nb,a\nx,a\n", ["cap", "odor"], 3),
        ("Mushrooms\ncap,odor\nx,p\nb,a\nx,a\n", ["cap", "odor"], 3),
        ("0,1,2\n0.5,1.5,2.5\n0.1,0.2,0.3\n", ["0", "1", "2"], 2),
        (",0,1\n0,0.5,1.5\n1,0.1,0.2\n", ["unnamed_0", "0", "1"], 2),
        ("land,1990,1991\nx,3,4\ny,5,6\n", ["land", "1990", "1991"], 2),
        ("id,400,405,415\n1,3,4,2\n2,5,6,1\n", ["id", "400", "405", "415"], 2),
        ("0,1,2,y\n1,3,4,2\n2,5,6,1\n3,0,1,1\n", ["0", "1", "2", "y"], 3),
        ("a,a,,a_2,a\n1,2,3,4,5\n", ["a", "a_3", "unnamed_2", "a_2", "a_4"], 1),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', ["unnamed_0", "x", "y"], 2),
        ("x\ty\ngene1\t5\t6\ngene2\t7\t8\n", ["unnamed_0", "x", "y"], 2),
        ("city\nNew York\nOslo\nRome\n", ["city"], 3),
        ("full name,tags\nAl Bo,a;b\nCy Di,c;d\n", ["full name", "tags"], 2),
        ("size, cm;mass, g\n1,5;2,5\n3,5;0,5\n", ["size, cm", "mass, g"], 2),
        ('"two\nlines",b\n1,2\n', ["two\nlines", "b"], 1),
        ("*,^a$\n1,x\n2,y\n", ["(*)", "(^a$)"], 2),
        ("a,b\nNA,NA\n1,2\n,\n", ["a", "b"], 2),
        ("time,x\n10:30,1\n11:15,2\n", ["time", "x"], 2),
    ],
)
def test_header_and_rows(read, text, names, rows):
    frame = read(text).frame
    assert (frame.columns, frame.height) == (names, rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ("a,b,c\n1,2,3\n\n4,5,6,7\n6,7,8\n", "Line 4 has 4 cells"),
        ("a,b,c\n1,2\n4,5,6\n6,7,8\n", "Line 2 has 2 cells"),
        ("a,b\n1,2,3\n", "Line 2 has 3 cells"),
        ("1,2\n4,5,6\n6,7,8\n", "Line 1 has 2 cells"),
        ("7\n4,5,6\n6,7,8\n", "Line 1 has 1 cell"),
        ("a,b,c\n1,2,5,x\n7,4,5,y\n", "Line 1 has 3 cells"),
        ("a,b\np,q,r,s\nt,u,v,w\n", "Line 1 has 2 cells"),
        ("x\n1,5\n2,5\n", "--delimiter"),
        ('a,b\n1,"x\ny"\n2\n3,z\n', "Line 4 has 1 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Line 3 has a quote"),
        (LONG + "1,2.5\n", "Line 602 has 2 cells"),
        (LONG + "1,2.5,x,y\n", "Line 602 has 4 cells"),
        (LONG + '1,2.5,"x\n1,2.5,x\n', "Line 602 has a quote"),
        ("3,about 2,7\n3,4,5\n5,1,9\n", "Line 1 mixes words and numbers"),
        ("k,x\na,1\nb,2\nTotal,3\n", "line 4, looks like totals"),
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("[[1, 2]]", "JSON"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals_give_the_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "columns"),
    [
        ("1,2\n3,4\n", {"header": True}, {"1": [3], "2": [4]}),
        ("a,b\nc,d\n", {"header": False}, {"0": ["a", "c"], "1": ["b", "d"]}),
        ("a:b\n1:2\n", {"delimiter": ":"}, {"a": [1], "b": [2]}),
        ("x\n1,5\n2,5\n", {"delimiter": ";"}, {"x": [1.5, 2.5]}),
        ("p,q\n\na,b\n1,2\n", {"skip": 2}, {"a": [1], "b": [2]}),
        ("a,b\nkg,cm\n1,2\n", {"skip_below": 1}, {"a": [1], "b": [2]}),
        ("a,b\n1,2\n3,4\nThe end\n", {"skip_footer": 1}, {"a": [1, 3], "b": [2, 4]}),
        ("k,x\na,1\nb,2\nSum,3\n", {"skip_footer": 0}, {"k": ["a", "b", "Sum"], "x": [1, 2, 3]}),
        ("x\n1\n-\n-999.0\n", {"missing": ["-", "-999"]}, {"x": [1, None, None]}),
        ("land\nNA\nZA\n?\n", {"not_missing": ["NA"]}, {"land": ["NA", "ZA", None]}),
        ("a,b\n1.10,2\n", {"text": ["a"]}, {"a": ["1.10"], "b": [2]}),
    ],
)
def test_overrides(read, text, options, columns):
    assert read(text, **options).frame.to_dict(as_series=False) == columns


@pytest.mark.parametrize(
    "options",
    [{"delimiter": "::"}, {"skip": -1}, {"format": "doc"}, {"encoding": "zip"}, {"missing": "-"}],
)
def test_wrong_overrides(read, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read("a,b\n1,2\n", **options)


def random_cell(rng, kind):
    if rng.random() < 0.1:
        return None
    if kind is str:
        return "w" + "".join(rng.choices("ab ,;\t|\"'\n\\é#", k=rng.randrange(4))) + "z"
    return rng.randrange(-999, 9999) if kind is int else rng.gauss(0, 10) ** 5


@pytest.mark.parametrize("seed", range(60))
def test_round_trip(read, seed):
    rng = random.Random(seed)
    kinds = [int, *rng.choices([int, float, str], k=rng.randint(1, 5))]
    height = rng.choice([8, 30, 600])
    rows = [(row, *(random_cell(rng, kind) for kind in kinds[1:])) for row in range(height)]
    names = [f"name{position}" for position in range(len(kinds))]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    ).writerows([names, *rows])
    frame = read(text.getvalue()).frame
    assert (frame.columns, frame.rows()) == (names, rows)


ODD_CELLS = [
    *(
        "",
        " ",
        "NA",
        "NaN",
        " ?",
        '"NA"',
        '""',
        "007",
        "1.5",
        "1,5",
        "1.234",
        "1e3",
        "9" * 19,
        "word",
        "+5",
        "-07",
        "1.50",
    ),
    *(" 5", "5 ", '"5"', '5"', '"a"b', ' "a"', '"a\nb"', '"', "\n", "\r", "\n\n", ";", "\t", "inf"),
]


def cells_of(table):
    return [[str("" if c is None else c) for c in column] for column in table.as_typed(list("abc"))]


def outcome(read, text):
    try:
        return read(text)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(250))
def test_bulk_reading_agrees_with_the_plain_one(read, monkeypatch, seed):
    rng = random.Random(seed)
    separator, mark = rng.choice([",.", ";,", ";.", "\t.", " ."])
    rows = [[f"{row % 9}", f"{row}{mark}5", rng.choice("xyz")] for row in range(220)]
    for _ in range(rng.randint(0, 3)):
        rows[rng.choice([5, 210, 215, 219])][rng.randrange(3)] = rng.choice(ODD_CELLS)
    text = "\n".join(map(separator.join, [["a", "b", "c"], *rows])) + rng.choice(["", "\n"])
    plain = outcome(read, text)
    monkeypatch.setattr(delimited, "FEWEST_BULK_LINES", 0)
    bulk = outcome(read, text)
    if isinstance(plain, str):
        assert bulk == plain
    else:
        assert_frame_equal(bulk.frame, plain.frame, check_exact=True)
        assert (bulk.doubts, bulk.spellings) == (plain.doubts, plain.spellings)
        assert cells_of(bulk) == cells_of(plain)


def test_regular_files_are_read_in_bulk(read, monkeypatch):
    monkeypatch.delattr(delimited, "stack")
    assert read(LONG + '1,NA,"a,b"\n2,0.5,\n\n').frame.height == 602


@pytest.mark.parametrize("text", ["a , b\n1,2\n", "a , b,\n1,2\n3,4\n", "Title\na , b\n1,2\n3,4\n"])
def test_stored_names_keep_their_spaces(read, text):
    assert read(text).stored_names == {"a": ("a ",), "b": (" b",)}
