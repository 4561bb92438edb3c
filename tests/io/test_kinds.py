import datetime as dt

import polars as pl
import pytest

MANY = [str(number) for number in range(1000)]


@pytest.fixture
def column(read):
    def column(cells, separator=";", **options):
        lines = [f'"{cell}"{separator}k\n' for cell in ["x", *cells]]
        return read("".join(lines), header=True, **options)

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([*MANY, "0.5"], [*range(1000), 0.5]),
        (["192.168.100.200", "192.168.100.201"], ["192.168.100.200", "192.168.100.201"]),
        (["192.168.100.200", "192.168.100.301"], [192168100200, 192168100301]),
        (["1e3", "-.5", "+2"], [1000, -0.5, 2]),
        (["1,23,456.5", "7"], [123456.5, 7]),
        (["\uff11\uff12", "3"], [12, 3]),
        (["00000", "02208", "00000"], [0, 2208, 0]),
        (["1", "2", "1" + "0" * 20], [1, 2, 1e20]),
        (["10:30", "11:15:05"], [dt.time(10, 30), dt.time(11, 15, 5)]),
        (["01/01/2024", "02/02/2024"], [dt.date(2024, 1, 1), dt.date(2024, 2, 2)]),
        (
            ["2024-01-02 03:04", "2024-01-03"],
            [dt.datetime(2024, 1, 2, 3, 4), dt.datetime(2024, 1, 3)],
        ),
        (["True", "FALSE", "?"], [True, False, None]),
    ],
    ids=lambda cells: str(cells[-1]),
)
def test_values(column, cells, values):
    assert column(cells).frame["x"].to_list() == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "345"],
        ["1234567890123456789", "1234567890123456788"],
        ["9" * 25, "8" * 25],
        ["2", "4", "more"] * 20,
        ["2", "3", "4", "5more"] * 20,
        ["10-19", "20-29"],
        ["T1", "T2"],
        ["1st", "2nd", "3rd"],
        ["1.2.3", "1.2.10"],
        ["None", "Some"],
    ],
    ids=lambda cells: cells[0],
)
def test_text_stays_as_typed(column, cells):
    table = column(cells)
    assert table.frame["x"].to_list() == cells
    assert not table.doubts


@pytest.mark.parametrize(
    ("cells", "doubt", "options", "last"),
    [
        ([*MANY, "oops"], "'oops' on line 1,002", {"missing": ["oops"]}, None),
        ([*MANY[:20], *["<5"] * 30], "30 cells: '<5' on line 22", {"missing": ["<5"]}, None),
        (["2024-01-02"] * 3 + ["soon"], "'soon' on line 5", {"missing": ["soon"]}, None),
        (["1", "2", "."] * 20, "20 cells: '.' on line 4", {"missing": ["."]}, None),
        (["13/01/2024", "01/13/2024"] * 9, "on line 3", {"missing": ["01/13/2024"]}, None),
        (["1.5", "2.5", "3,5"], "'3,5' on line 4", {"missing": ["3,5"]}, None),
        (["1", "2", "3 kg"], "'3 kg' on line 4", {"missing": ["3 kg"]}, None),
        (["5", "1,234"], "'1,234' on line 3 may be 1234", {"decimal": "comma"}, 1.234),
        (["5", "1,234"], "--decimal point", {"decimal": "point"}, 1234),
        (["5", "1.234"], "--decimal comma", {"decimal": "comma"}, 1234),
        (["01/02/2024"], "'01/02/2024' on line 2", {"dates": "day-first"}, dt.date(2024, 2, 1)),
        (["01/02/2024"], "--dates month-first", {"dates": "month-first"}, dt.date(2024, 1, 2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_doubts_name_the_cell_and_an_option_settles_them(column, cells, doubt, options, last):
    table = column(cells)
    assert table.frame["x"].to_list() == cells
    assert doubt in table.doubts["x"]
    assert table.doubts["x"] in table.notices
    settled = column(cells, **options)
    assert not settled.doubts
    assert settled.frame["x"].dtype != pl.String
    assert settled.frame["x"][-1] == last


def test_three_decimals_between_commas_are_decimals(column):
    assert column(["5", "1.234"], ",").frame["x"].to_list() == [5, 1.234]


def test_the_summary_says_what_was_read(read):
    assert read("Title\na;b\n1,5;x\n?;y\n2;x\n").notices == (
        "Read 3 rows and 2 columns (1 numeric, 1 nominal) with 1 gap from table.csv: "
        "split at semicolons; the table starts on line 2; decimal commas in 'a'.",
    )


AMOUNTS = [f"{n}.25" for n in range(1, 31)]


@pytest.mark.parametrize(
    ("minus", "plus"),
    [
        ("{} DR", "{} CR"),
        ("{} DR", "{}"),
        ("{}Dr", "{}Cr"),
        ("{} dr.", "{} cr."),
        ("DR {}", "CR {}"),
        ("${} Debit", "${} Credit"),
        ("{} CR", "{}"),
        ("({})", "{}"),
        ("$({})", "${}"),
        ("(${})", "${}"),
        ("$ ({})", "$ {}"),
        ("{}-", "{}"),
        ("{} -", "+{}"),
        ("- {}", "{}"),
        ("{} €-", "{} €"),
        ("−{}%", "{}%"),
    ],
)
@pytest.mark.parametrize("every", [2, 3, 10])
def test_signs_as_banks_and_spreadsheets_write_them(column, minus, plus, every):
    for usual in 1, -1:
        signs = [usual if n % every else -usual for n in range(30)]
        cells = [(plus if s > 0 else minus).format(AMOUNTS[n]) for n, s in enumerate(signs)]
        assert column(cells).frame["x"].to_list() == [s * (n + 1.25) for n, s in enumerate(signs)]


@pytest.mark.parametrize(
    "forms",
    [
        ["{} S", "{} H"],
        ["{} D", "{} D", "{}"],
        ["{}k", "{}k", "{}"],
        ["${}", "€{}"],
        ["{} DR", "{} CR", "{}"],
        ["-{} DR", "{} CR"],
        ["{} Af", "{} Bij"],
    ],
    ids=" ".join,
)
def test_amounts_with_several_units_or_unknown_signs_are_doubtful(column, forms):
    cells = [forms[n % len(forms)].format(amount) for n, amount in enumerate(AMOUNTS)]
    table = column(cells)
    assert (table.frame["x"].to_list(), "x" in table.doubts) == (cells, True)


def test_decibels_are_no_debits(column):
    assert column(["3.5 dB", "-2.5 dB"]).frame["x"].to_list() == [3.5, -2.5]
