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
        ('{"a": 1}\n{"a": 2}\n[3]\n', "Line 3"),
        ('{"a": 1}\n{"a": 2}\nKilled\n{"a": 2}\n', "Line 3.*--format log"),
        ('a": 1}\n{"a": 2}\n{"a": 2}\n', "Line 1"),
        ('{"a": {"0": 1, "1": 2}}\n', "no array of records"),
        ('{"a": [{"x": 1}], "b": [{"x": 1}]}', "under the keys 'a', 'b'"),
        ('[{"a": 1},\n{"a": 2},\n{"a": 2},\n{"a"', "from line 1 .* line 4"),
        ('{"format": "nearkin-review"}\n{"row": 1}\n', "saved review"),
    ],
)
def test_json_that_is_no_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "dress",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=2),
        lambda records: json.dumps({"Records": records}),
        lambda records: json.dumps({"count": 2, "tags": [], "items": records}, indent=1),
        lambda records: "\n".join(json.dumps(record, indent=1) for record in records),
        lambda records: "[nodemon] starting\n\n" + "\n".join(map(json.dumps, records)),
    ],
)
def test_json_records_in_any_layout(read, dress):
    assert read(dress(EVENTS)).frame.equals(read("\n".join(map(json.dumps, EVENTS))).frame)


@pytest.mark.parametrize("batch", [1, 2, 100])
def test_a_json_cell_depends_on_no_other_line(read, monkeypatch, batch):
    monkeypatch.setattr("nearkin.io.formats.json_records._RECORDS_AT_ONCE", batch)
    records = [
        {"list": [{"x": 1}], "shape": {"k": "v"}, "mixed": False, "n": 1, "long": 2**70},
        {"list": [1, "é"], "shape": [{"k": "w"}], "mixed": 2.5, "n": float("nan"), "long": 2**71},
        {"list": [{"y": 2.0}], "shape": "none", "mixed": "x", "n": 2.5},
        {"shape": {"j": True}, "mixed": 3},
    ]
    table = read("\n".join(map(json.dumps, records)))
    assert table.rewritten >= {"list", "shape", "mixed"}
    assert table.frame.to_dict(as_series=False) == {
        "list": ['[{"x":1}]', '[1,"é"]', '[{"y":2.0}]', None],
        "shape": [None, '[{"k":"w"}]', "none", None],
        "shape.k": ["v", None, None, None],
        "shape.j": [None, None, None, True],
        "mixed": ["false", "2.5", "x", "3"],
        "n": [1, None, 2.5, None],
        "long": [str(2**70), str(2**71), None, None],
    }


@pytest.mark.parametrize(("between_names", "between_cells"), ["  ", " \t", ",,"])
def test_w3c_logs(read, between_names, between_cells):
    names, cells = ["date", "cs(User-Agent)", "sc-status"], ["2024-03-14", "-", "200"]
    head = f"#Software: IIS 10\r\n#Fields: {between_names.join(names)}\r\n"
    text = (head + (between_cells.join(cells) + "\r\n") * 300) * 2
    frame = read(text.replace(f"-{between_cells}", f"curl{between_cells}", 1), "u_ex.log").frame
    assert (frame.columns, frame.height) == (names, 600)
    assert frame[:2].rows() == [(dt.date(2024, 3, 14), agent, 200) for agent in ("curl", None)]
    with pytest.raises(InputError, match="Line 605 has 1 cell"):
        read(text + "cut")
    with pytest.raises(InputError, match="differ in #Fields"):
        read(text + "#Fields: date\n")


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
    ("written", "cell"),
    [
        (r"caf\xc3\xa9", "café"),
        (r"a\x09b", "a\tb"),
        (r"\x2d", "-"),
        (r"\\\\host\\x41", r"\\host\x41"),
        (r"a\xf7", r"a\xf7"),
    ],
)
def test_zeek_escapes(read, written, cell):
    assert read(ZEEK.replace('/a,"b', written)).frame["uri"].to_list() == [cell, None]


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
        ("app.out", "2024-03-01 10:00:{0:02} | INFO | {1}\n\tat a.b(C.java:7)"),
        ("app.out", "2024-03-01 10:00:{0:02},123 ERROR no, {1}\nIOError: x" + "\n\tat a.b()" * 30),
        ("app.out", "\x1b[2m10:00:{0:02}\x1b[0m job {0} done, {1}"),
        ("app.out", "INFO job {0} done, took 5 ms"),
        ("app.out", 'time="2024-03-01T10:00:{0:02}Z" level=info msg="a, {0}"'),
        ("dmesg", "[   {0}.000123] usb 1-1: new device, {1}"),
        ("app.log", "job {0} done, took 5 ms"),
        ("app.log", "job {0} is done"),
    ],
)
def test_a_plain_log_is_a_table_of_its_lines(read, name, form):
    messages = ["started", 'bad "quote, here', "user x logged in; ok", "a b c d e f"]
    lines = [line for n in range(40) for line in form.format(n, messages[n % 4]).split("\n")]
    assert read("\r\n".join(lines) + "\r\n\r\n", name).frame.to_dict(as_series=False) == {
        "line": [line.strip() for line in lines]
    }


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("at,note\n" + "2024-03-01 10:00:00,123 main street\n" * 9, 2),
        ("2024-03-01 10:00:00 UTC;5;in or out\n" * 9, 3),
        ("2024-03-01 10:00:00 1.5 2.5\n" * 9, 4),
        ("day time site state\n" + "2024-03-01 10:00:00 north open\n" * 9, 4),
        ("level|message\n" + "INFO|all is well\n" * 9, 2),
        ("full name, home town\n" + "Ann Lee, 5\n" * 9, 2),
        ("2024-03-01 10:00:00 | INFO | all is well\n" * 9, 3),
        ("kind\n" + "open\nshut\n" * 9, 1),
    ],
)
def test_a_table_stays_one_although_it_is_named_like_a_log(read, text, width):
    frame = read(text, "t.log").frame
    assert (frame.width, "line" in frame.columns) == (width, False)
    assert read(text, "t.log", format="log").frame.columns == ["line"]


def test_a_message_far_down_that_holds_the_delimiter(read):
    text = "2024-03-01 10:00:00 | INFO | all is well\n" * 3000
    assert read(text + "2024-03-01 10:00:00 | INFO | ls | wc\n", "out").frame.shape == (3001, 1)


def test_a_banner_that_holds_the_delimiter(read):
    text = "Starting, please wait\n" + "2024-03-01 10:00:00,123 INFO all is well\n" * 30
    assert read(text, "out").frame.shape == (31, 1)


def test_zero_bytes_and_stray_bytes_in_a_log(read):
    lines = "Dec 9 06:00:50 box a[1]: café\n".encode() + b"Dec 9 06:00:51 box b[2]: \xf7\x81\n"
    table = read(bytes(5000) + lines)
    assert [line[25:] for line in table.frame["line"]] == ["café", r"\xf7\x81"]
    assert "--encoding" in table.notices[0]
    with pytest.raises(InputError, match="Line 2 is not UTF-8"):
        read(b"a,b\n1,\xf7\n")


def test_one_column_of_messages_keeps_its_header(read):
    assert read("message\n" + "ERROR disk is full\nINFO up\nWARN a b\n" * 9).frame.columns == [
        "message"
    ]


@pytest.mark.parametrize("directive", ["#Fields:", "#Fields: "])
def test_a_w3c_log_that_names_no_fields(read, directive):
    with pytest.raises(InputError, match="no #Fields line"):
        read(f"{directive}\n2024-03-14 200\n")
