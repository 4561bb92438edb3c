import csv
import datetime as dt
import os
import subprocess
import sys

import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.io.read import read_table
from nearkin.io.writing import check_output, write_frame, write_text

FULL_DISK = """
import resource, sys
import polars as pl
from nearkin.errors import InputError
from nearkin.io.writing import write_frame
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for path in sys.argv[1:]:
    try:
        write_frame(pl.DataFrame({"a": range(10_000)}), path)
    except InputError as error:
        print(error)
"""


def cells(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.parquet"])
def test_round_trip(tmp_path, name):
    frame = pl.DataFrame({"a, b": ["x\ny", None], "n": [-1.5, 2], "day": dt.date(2024, 1, 2)})
    write_frame(frame, tmp_path / name)
    assert read_table(tmp_path / name).frame.equals(frame)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_are_defused_and_numbers_are_not(tmp_path, dtype):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "-1\n=2"]
    harmless = ["-5", "-0.5e-3", "+1", "-", "a=b", "007"]
    frame = pl.DataFrame({"=name": pl.Series(risky + harmless, dtype=dtype), "n": -3})
    write_frame(frame, tmp_path / "out.csv")
    expected = [f"'{text}" for text in risky] + harmless
    assert cells(tmp_path / "out.csv") == [["'=name", "n"], *([text, "-3"] for text in expected)]


def test_columns_that_csv_has_no_form_for(tmp_path):
    write_frame(pl.DataFrame({"a": [[1, 2]], "b": [dt.timedelta(hours=1)]}), tmp_path / "out.csv")
    assert cells(tmp_path / "out.csv")[1] == ["[1, 2]", "1:00:00"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_a_write_that_runs_out_of_room_changes_nothing(tmp_path):
    (tmp_path / "old.csv").write_text("precious")
    command = [sys.executable, "-B", "-c", FULL_DISK, "old.csv", "new.parquet"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).count("Cannot write") == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "precious"}


def test_an_interrupted_write_changes_nothing(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_text("new", tmp_path / "out.html")
    assert not list(tmp_path.iterdir())


def test_replacing_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_text("é", link)
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == ("é".encode(), 0o600)
    assert link.is_symlink()


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    end = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text("rows", tmp_path / "pipe")
    assert os.read(end, 10) == b"rows"
    os.close(end)


def test_the_input_is_refused_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in.csv", "soft", "hard", f"../{tmp_path.name}/in.csv"):
        with pytest.raises(InputError, match="also an input"):
            check_output(tmp_path / name, [source])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "folder"),
        ("no/out.csv", "does not exist"),
        ("file/out.csv", "directory"),
        ("x" * 300, "long"),
    ],
    ids=["folder", "no folder", "under a file", "long name"],
)
def test_unwritable_outputs(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)


def test_times_get_no_more_digits_than_they_have(tmp_path):
    moments = pl.Series([dt.datetime(2024, 3, 1, 6, 55, 46, part) for part in (0, 250_000)])
    columns = {"a": moments.dt.time(), "b": moments, "c": moments.dt.replace_time_zone("UTC")}
    write_frame(pl.DataFrame(columns), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1:] == [
        "06:55:46,2024-03-01T06:55:46,2024-03-01T06:55:46+0000",
        "06:55:46.250,2024-03-01T06:55:46.250,2024-03-01T06:55:46.250+0000",
    ]
