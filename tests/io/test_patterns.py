import gzip
from datetime import datetime

import numpy as np
import pytest

import nearkin as nk

REQUEST = '10.0.0.1 - - [17/May/2015:10:05:03 +0200] "GET /a HTTP/1.1" 200 512 "-" "curl/8.1"'
FIELDS = "10.0.0.1", datetime(2015, 5, 17, 8, 5, 3), "GET", "/a", 200, 512, None, "curl/8.1"


@pytest.fixture
def read(tmp_path):
    def read(*lines, name="t.log", **options):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return nk.read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("", "", {}),
        (' "-" "curl/8.1"', "", {7: None}),
        ("10.0.0.1 - -", "example.org:443 ::1 - ann", {0: "::1"}),
        ("512", "-", {5: None}),
        ("GET /a HTTP/1.1", r"\x16\x03", {2: None, 3: None}),
        ("/a", r"/a b?q=\"x\"", {3: r"/a b?q=\"x\""}),
        ('"-"', '"http://example.org/"', {6: "http://example.org/"}),
        ('8.1"', '8.1" 0.003', {}),
    ],
)
def test_the_access_log_and_its_variants(read, old, new, changed):
    line = REQUEST.replace(old, new)
    frame = read(REQUEST, line, pattern="access").frame
    assert " ".join(frame.columns) == "line ip time method path status bytes referer agent"
    assert frame.row(1) == (line, *(changed.get(n, field) for n, field in enumerate(FIELDS)))


def test_syslog_and_its_clock_across_a_new_year(read):
    lines = [f"Dec 31 23:59:{n} box sshd[7]: try" for n in range(40, 60, 2)]
    lines += ["Jan  1 00:00:00 box kernel: up: 3", "Jan  1 00:00:02 box last message repeated"]
    table = read(*lines, pattern="syslog")
    assert table.frame.drop("line").rows()[-2:] == [
        ("Jan  1 00:00:00", "box", "kernel", "up: 3"),
        ("Jan  1 00:00:02", "box", None, "last message repeated"),
    ]
    features = nk.describe(table, per="host").data.features
    gaps = features.values[:, features.names.index("seconds since last for host")]
    assert gaps[1:].tolist() == [2] * 11
    modern = read("2024-05-01T10:00:00.5+02:00 box cron[1]: done", pattern="syslog")
    assert modern.frame["time"][0] == datetime(2024, 5, 1, 8, 0, 0, 500_000)


def test_fields_are_typed_and_other_lines_keep_their_rows(read):
    lines = "a,paid 1,50 by 007", "a,nothing", "a,paid 2,25 by 008"
    pattern = r"(paid) (?P<sum>\S+) by (?P<who>\d+)"
    table = read(*lines, name="t.csv", pattern=pattern, text=["who"], decimal="comma")
    assert table.frame.rows() == [
        (lines[0], 1.5, "007"),
        (lines[1], None, None),
        (lines[2], 2.25, "008"),
    ]
    assert "matches 2 lines" in table.notices[0]


def test_a_compressed_log_with_other_line_ends(read, tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(f"\ufeff{REQUEST}\r\n\r\n{REQUEST}".encode()))
    frame = nk.read_table(tmp_path / "t.gz", pattern="access").frame
    assert frame.equals(read(REQUEST, REQUEST, pattern="access").frame)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(?P<a>x", "unclosed group"),
        (r"(?P<a>\w)(?=x)", "look-around"),
        (r"(?P<a>(\w{1000}){1000})", "size limit"),
        (r"(\d+)", "named groups"),
        ("acess", "access or syslog"),
        ("(?P<line>.*)", "none of them called line"),
        ("syslog", "matches 0 of the 201 lines"),
        ("(?P<a>z*)", "matches 0 of"),
        ("(?P<a>rare)", "matches 1 of"),
        (7, "as text"),
    ],
)
def test_a_bad_pattern_is_refused(read, pattern, message):
    with pytest.raises(nk.InputError, match=message):
        read(*[REQUEST] * 200, "rare", pattern=pattern)


def test_a_pattern_on_which_backtracking_would_never_end(read):
    table = read("a" * 5000 + "!", "aa", pattern=r"^(?P<run>(a+)+)$")
    assert table.frame["run"].to_list() == [None, "aa"]


def test_a_pattern_is_for_logs_only(read, tmp_path):
    read(REQUEST).frame.write_parquet(tmp_path / "t.parquet")
    with pytest.raises(nk.InputError, match="--pattern does not apply to parquet"):
        nk.read_table(tmp_path / "t.parquet", pattern="access")


def test_a_review_and_its_model_remember_the_pattern(read, tmp_path):
    def log(seed, **options):
        sizes = np.random.default_rng(seed).integers(100, 900, 300)
        sizes[seed::50] *= 1000
        return read(*(REQUEST.replace("512", str(size)) for size in sizes), **options)

    review = nk.Review(log(0, pattern="access"), {0}, path=tmp_path / "r.jsonl")
    rows = review.propose(20)
    review.answer(rows, rows % 50 == 0)
    assert nk.Review(log(0), path=tmp_path / "r.jsonl").answers == review.answers
    nk.write(review.model, tmp_path / "m.json")
    for saved in "r.jsonl", "m.json":
        assert sorted(nk.apply_review(tmp_path / saved, log(1)).members) == [*range(1, 300, 50)]


def test_a_presets_fields_are_compared_in_place_of_its_line(read):
    lines = [REQUEST.replace("/a", f"/page/{n}") for n in range(50)]

    def is_compared(*more, pattern="access", **options):
        return "line" in nk.describe(read(*lines, *more, pattern=pattern), **options).schema.names

    assert not is_compared("the server is up")
    assert is_compared(*["the server is up"] * 10)
    assert is_compared(keep="line")
    assert is_compared(pattern=r"GET (?P<path>\S+)")


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        (r"[^\]]+", datetime(2015, 5, 17, 8, 5, 3)),
        (r"\S+", datetime(2015, 5, 17, 10, 5, 3)),
        (r"\S{14}", "17/May/2015:10"),
    ],
)
def test_no_part_of_an_access_logs_time_is_lost(read, group, expected):
    assert read(REQUEST, pattern=rf"\[(?P<time>{group})").frame["time"].to_list() == [expected]
