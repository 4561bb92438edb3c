"""Values that would mislead a distance, and new rows that look different alone."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow.compute import run_end_encode

import nearkin
from nearkin import InputError, NeighborhoodClassifier, read_table
from nearkin.models.scaling import Scaler
from nearkin.schema.schema import Schema


@pytest.fixture
def file(tmp_path):
    def file(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_table(tmp_path / "t.csv", **options)

    return file


@pytest.mark.parametrize("share", [0.001, 0.011, 0.3, 0.9])
@pytest.mark.parametrize(("sentinels", "span"), [([-9999], 1), ([999, -999], 100), ([-8, -9], 1)])
def test_a_sentinel_does_not_flatten_its_column(share, sentinels, span):
    rng = np.random.default_rng(0)
    x = rng.random((4000, 4))
    x[-30:, 0] = 1.5 + rng.random(30) / 20
    y, real = x[:, 0] > 0.5, np.arange(4000) >= max(share * 4000, 12)
    x[:, 0] = np.where(real, span * x[:, 0], np.resize(sentinels, 4000))
    model = NeighborhoodClassifier().fit(x[::3], y[::3])
    assert model.score(x[real], y[real]) > 0.85
    assert nearkin.select(x[::4], y[::4]).columns[0] == 0
    assert set(nearkin.find(x, [3999]).ranking[:10]) <= set(range(3970, 4000))


@pytest.mark.parametrize(
    "values", [[5, 6, 80, 90], [0, 10, 11], [0, 1], [0, 1, 2, 3, 50], [*range(100), 400]]
)
def test_ordinary_values_are_no_sentinels(values):
    x = np.repeat(values, [*[5] * (len(values) - 1), 1 if len(values) > 9 else 5])[:, None]
    assert not Scaler.of(nearkin.describe(x).data.features).sentinels.values


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_rounding_noise_is_a_constant(dtype):
    rng = np.random.default_rng(0)
    x, shares = rng.random((400, 2)), rng.dirichlet([1] * 4, 400).astype(dtype)
    total = shares[:, 0] + shares[:, 1] + shares[:, 2] + shares[:, 3]
    y, wider = rng.random(400) < x[:, 1], np.column_stack([x, total])
    assert np.ptp(total) > 0
    flags = [nearkin.positive_region(table, y, 0.05).positive for table in (x, wider)]
    assert np.array_equal(*flags)
    assert 2 not in nearkin.explain(wider, total > 1).columns
    assert (wider[:, 2] == total).all()


STEPS = [0, 1, 100, 101, 1, 100]


@pytest.mark.parametrize(
    "make",
    [
        lambda _: np.array(STEPS)[:, None] + 2**60,
        lambda _: np.array(STEPS, np.uint64)[:, None] + np.uint64(2**63),
        lambda _: pd.DataFrame({"t": pd.array([-(2**60) + n for n in STEPS], "Int64")}),
        lambda _: [[10**25 + n] for n in STEPS],
        lambda _: pl.DataFrame({"t": [Decimal(2**60 * 100 + n) / 100 for n in STEPS]}),
        lambda file: file("t\n" + "".join(f"{2**60 + n}\n" for n in STEPS)),
        lambda file: file(
            "t\n" + "".join(f"{Decimal(2**60 * 100 + n) / 100:.2f}\n" for n in STEPS)
        ),
    ],
)
def test_numbers_too_long_for_floats_stay_apart(make, file):
    table, y = make(file), np.array(STEPS) > 50
    assert nearkin.positive_region(table, y, 0.1).dependency == 1
    assert nearkin.positive_region(table, np.array(STEPS) % 2, 0.1).dependency == 0
    assert (NeighborhoodClassifier(0.1).fit(table, y).predict(table) == y).all()


def test_a_rule_on_long_numbers_has_their_digits():
    frame = pl.DataFrame({"t": 2**60 + np.array(STEPS)})
    name, _, value = nearkin.explain(frame, [2, 3, 5]).rule.split()
    assert frame.filter(pl.col(name) > int(value)).height == 3


def test_the_last_moment_of_the_calendar():
    frame = pl.DataFrame({"until": [dt.datetime.max, dt.datetime(2024, 1, 1)] * 5})
    assert "<h1>" in nearkin.to_html(nearkin.find(frame, [0]))


@pytest.mark.parametrize(
    "y",
    [
        np.ma.masked_equal([0, 1, 9, 1], 9),
        np.ma.masked_equal(np.array(["a", "b", "?", "b"]), "?"),
        pl.Series([0.0, 1, np.nan, 1]),
        [Decimal(0), Decimal(1), Decimal("NaN"), Decimal(1)],
        ["a", "b", np.nan, "b"],
    ],
)
def test_gaps_among_labels(y):
    x = np.arange(4.0)[:, None]
    assert nearkin.positive_region(x, y, 0.1).target.codes.tolist() == [0, 1, -1, 1]
    with pytest.raises(ValueError, match="label"):
        NeighborhoodClassifier().fit(x, y)


def reread(first, later, **options):
    """How `later` rows look under the first column of `first`."""
    known = nearkin.describe(first, **options).data.columns[:1]
    features = Schema(known).transform(later)
    return [features.columns[0].show(value) for value in features.values[:, 0]]


@pytest.mark.parametrize(
    ("first", "options", "later", "expected"),
    [
        ("250.10 V58 250.1", {}, "250.10 250.100", ["250.10", "250.100"]),
        ("True False Maybe", {}, "True False", ["True", "False"]),
        ("true false", {}, "TRUE maybe", ["true", "maybe"]),
        ("yes yes Yes no", {"case": "merge"}, "YES No", ["yes", "no"]),
        ("NA EU", {"not_missing": ["NA"]}, "NA ?", ["NA", "missing"]),
        ("5 -1 2.5", {"missing": ["-1", "none"]}, "-1.0 none 3", ["missing", "missing", "3"]),
        ("1,5 2,25", {}, "1,234", ["1.234"]),
        ("12/31/2024", {}, "01/02/2024", ["2024-01-02"]),
        ("5 5 70", {}, "007 012", ["7", "12"]),
    ],
)
def test_a_new_file_is_read_as_the_first_was(file, first, options, later, expected):
    def table(cells, **options):
        return file("".join(f"{c};k\n" for c in ["x", *cells.split()]), header=True, **options)

    assert reread(table(first, **options), table(later)) == expected


def test_values_meet_text_where_a_spelling_is_lost(file):
    first = file("x\n038.10\n250.10\n250.1\n")
    assert reread(first, pd.DataFrame({"x": [38.1]}), nominal="x") == ["038.10"]
    with pytest.raises(InputError, match="may be any of the levels"):
        reread(first, pd.DataFrame({"x": [250.1]}), nominal="x")
    assert reread({"x": [1.0, 2.0]}, file("x\n2.00\n"), nominal="x") == ["2"]
    assert reread({"x": [dt.date(2024, 1, 1)]}, {"x": ["2024-05-06"]}) == ["2024-05-06"]


def test_a_gap_in_a_batch_does_not_rename_its_levels():
    first, later = (pd.Series(cells).astype("category") for cells in ([0, 1, 2], [2, None]))
    assert reread({"x": first}, {"x": later}) == ["2", "missing"]


def test_a_column_of_another_kind_is_named(file):
    with pytest.raises(InputError, match="'x' was number and is now text"):
        reread({"x": [0.5, 2]}, {"x": ["a", "b"]})
    with pytest.raises(InputError, match="'oops' on line 3"):
        reread({"x": [0.5, 2]}, file("x\n1\noops\n2\n"))


WORDS, LONG = ["a", "b", None] * 4, [2**60, 2**60 + 1, None] * 4


@pytest.mark.parametrize("door", ["arrow", "pandas", "label"])
@pytest.mark.parametrize("kind", ["string_view", "binary_view", "runs", "int64", "uint64"])
def test_arrow_columns_of_other_layouts_and_long_integers(kind, door):
    plain = pa.array(LONG if "int" in kind else WORDS)
    cells = run_end_encode(plain) if kind == "runs" else plain.cast(getattr(pa, kind)())
    X, y = pa.table({"c": cells}), [0, 1, 2] * 4
    if door == "label":
        X, y = np.array(y)[:, None], X["c"]
    elif door == "pandas":
        X = X.to_pandas(types_mapper=pd.ArrowDtype)
    assert nearkin.positive_region(X, y, 0.1).dependency == 1


class Endless:
    def __len__(self):
        return 1000

    def __getitem__(self, place):
        return Endless()


@pytest.mark.parametrize("X", [Endless(), [Endless()], object(), iter([[1]]), "t.csv"])
def test_an_object_that_is_no_table_is_refused_at_once(X):
    with pytest.raises(nearkin.InputError, match="must be a table"):
        nearkin.find(X, [0])
    with pytest.raises(nearkin.InputError, match="one value per row"):
        nearkin.positive_region([[0], [1]], Endless())
    with pytest.raises(nearkin.InputError, match="must be a table"):
        nearkin.NeighborhoodClassifier().fit(Endless(), [0, 1])


def test_integers_of_128_bits_keep_their_digits():
    table = pl.Series("n", [10**25 + n % 3 for n in range(30)], pl.Int128).to_frame()
    assert np.diff(nearkin.describe(table).data.features.values[:3, 0]).tolist() == [1, 1]
    [column] = nearkin.describe(table, nominal="n").schema.columns
    assert column.categories == tuple(str(10**25 + n) for n in range(3))
