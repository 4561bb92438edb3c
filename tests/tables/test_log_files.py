"""JSON Lines, Zeek, Argus and plain logs."""

import datetime as dt
import gzip
import json

import polars as pl
import pytest

from nearkin import InputError, read_table


@pytest.fixture
def read(tmp_path):
    def read(text, name="t", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name, **options)

    return read


EVENTS = [
    {"at": "2024-03-01T10:00:00.5+0100", "flow": {"bytes": 5, "peer": {"ip": "::1"}}, "id": "7"},
    {"at": "2024-03-01T10:00:01.0+0100", "tags": ["a", {"b": 1}], "none": None, "empty": {}},
]


@pytest.mark.parametrize(
    "dress",
    [
        str.encode,
        lambda t: gzip.compress(t.encode()),
        lambda t: ("\ufeff" + t.replace("\n", "\r\n\r\n")).encode(),
    ],
)
def test_json_lines(read, dress):
    frame = read(dress("\n".join(map(json.dumps, EVENTS)))).frame
    assert frame.columns == ["at", "flow.bytes", "flow.peer.ip", "id", "tags", "none"]
    assert frame.row(0) == (dt.datetime(2024, 3, 1, 9, 0, 0, 500_000), 5, "::1", 7, None, None)
    assert json.loads(frame["tags"][1])[0] == "a"


def test_a_word_among_json_numbers_is_a_gap_or_a_doubt(read):
    text = "".join(f'{{"a": {n}.5}}\r' for n in range(20))
    assert read(text + '{"a": "n/a"}', "t.jsonl").frame["a"][-2:].to_list() == [19.5, None]
    assert "'many'" in read(text + '{"a": "many"}', "t.jsonl").doubts["a"]


def test_json_lines_whose_names_clash_or_that_have_one_line(read):
    assert read('{"a.b": 1, "a": {"b": 2}, "^x$": 3}', "t.jsonl").frame.row(0) == (1, 2, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": 2}\n\n{"a": ', "Line 4 is not one whole JSON object"),
        ('{"a": 1}\n{"a": NaN}\n', "Line 2.*null for NaN"),
        ('{"a": 1}\n{"a": 2}\n[3]\n', "Line 3"),
        pytest.param(
            '{"a": 1}\n{"a": {"b": 2}}\n',
            "changes its type",
            marks=pytest.mark.skipif(pl.__version__ < "2", reason="Polars 1 may keep it as text"),
        ),
        ('{"a": {"0": 1, "1": 2}}\n', "not one object to a line"),
        ('[{"a": 1},\n{"a": 2}]\n', "not one object to a line"),
        ('{"format": "nearkin-review"}\n{"row": 1}\n', "saved review"),
    ],
)
def test_json_that_is_no_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


ZEEK = (
    "#separator \\x09\n#unset_field\t-\n#open\t2024\n#fields\tts\tid.resp_p\turi\tok\tduration\n"
    "#types\ttime\tport\tstring\tbool\tinterval\n"
    '1677024003.714845\t80\t/a,"b\tT\t-\n1677024004.000000\t443\t-\t-\t1.500\n#close\t2024\n'
)


def test_zeek_logs_end_to_end(read):
    frame = read(ZEEK + ZEEK.replace("\n", "\r\n")).frame
    assert frame.columns == ["ts", "id.resp_p", "uri", "ok", "duration"]
    first = dt.datetime(2023, 2, 22, 0, 0, 3, 714_845), 80, '/a,"b', True, None
    assert frame.rows() == [first, (dt.datetime(2023, 2, 22, 0, 0, 4), 443, None, None, 1.5)] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ZEEK.replace("\t1.500", ""), "Line 7 has 4 cells"),
        (ZEEK + ZEEK.replace("uri", "host"), "differ in #fields"),
        (ZEEK.replace("#fields", "#names"), "no #fields line"),
        (ZEEK.partition("1677")[0], "no rows"),
    ],
)
def test_a_broken_zeek_log_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("rows", [2, 400])
def test_ports_may_be_hexadecimal(read, rows):
    table = read(
        "Proto,Sport,Flags\n" + "tcp,443,0x02\n" * rows + "icmp,0x0303,0x10\narp,,0x10\n" * rows
    )
    assert (table.frame["Sport"].unique().sort().to_list(), table.doubts) == ([None, 443, 771], {})
    assert table.frame["Flags"].dtype == pl.String


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("syslog", "Dec 10 06:55:{0:02} box sshd[{0}]: {1}"),
        ("app.txt", "2024-03-01 10:00:{0:02},123 INFO {1}"),
        ("app.txt", "2024-03-01 10:00:{0:02},123 INFO user {0} came in"),
        ("out", "[2024-03-01T10:00:{0:02}Z] {1}"),
        ("access", '10.0.0.{0} - - [10/Oct/2000:13:55:36 -0700] "GET /a HTTP/1.0" 200 - "-" "x"'),
        ("hdfs.log.1", "081109 2036{0:02} 148 INFO dfs.DataNode: {1}"),
    ],
)
def test_a_plain_log_is_a_table_of_its_lines(read, name, form):
    messages = ["started", 'bad "quote, here', "user x logged in; ok", "a b c d e f"]
    lines = [form.format(n, messages[n % 4]) for n in range(40)]
    assert read("\r\n".join(lines) + "\r\n\r\n", name).frame.to_dict(as_series=False) == {
        "line": lines
    }


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("at,note\n" + "2024-03-01 10:00:00,123 main street\n" * 9, 2),
        ("2024-03-01 10:00:00 UTC;5;in or out\n" * 9, 3),
        ("2024-03-01 10:00:00 1.5 2.5\n" * 9, 4),
        ("day time site state\n" + "2024-03-01 10:00:00 north open\n" * 9, 4),
        ("level|message\n" + "INFO|all is well\n" * 9, 2),
        ("kind\n" + "open\nshut\n" * 9, 1),
    ],
)
def test_a_table_stays_one_although_it_is_named_like_a_log(read, text, width):
    frame = read(text, "t.log").frame
    assert (frame.width, "line" in frame.columns) == (width, False)
    assert read(text, "t.log", format="log").frame.columns == ["line"]
