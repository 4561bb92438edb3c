"""FCS files, byte by byte. FlowIO is the oracle where it can read them."""

import flowio
import numpy as np
import pytest

from nearkin import InputError, describe, read_table

FLOATS = np.array([[1, 200], [3, 400]], "<f4").tobytes()


def fcs(data=FLOATS, events=2, names=("A", "B"), header=None, supplement="", **keywords):
    """Little-endian floats, unless `keywords` differ. None drops a keyword."""
    start, end = 2048, 2047 + len(data)
    text = {"BYTEORD": "1,2,3,4", "DATATYPE": "F", "MODE": "L", "PAR": len(names), "TOT": events}
    text |= {"BEGINDATA": start, "ENDDATA": end}
    if supplement:
        text |= {"BEGINSTEXT": 1536, "ENDSTEXT": 1535 + len(supplement)}
    for n, name in enumerate(names, 1):
        text |= {f"P{n}N": name, f"P{n}B": 32, f"P{n}E": "0,0", f"P{n}R": 1024}
    pairs = "/" + "".join(f"${k}/{v}/" for k, v in (text | keywords).items() if v is not None)
    offsets = 58, 57 + len(pairs), *(header or (start, end)), 0, 0
    head = "FCS3.1    " + "".join(f"{offset:>8}" for offset in offsets)
    return ((head + pairs).ljust(1536) + supplement).ljust(start).encode("latin-1") + data


@pytest.mark.parametrize("seed", range(12))
def test_values_are_those_of_flowio(read, seed):
    rng, order = np.random.default_rng(seed), "<>"[seed % 2]
    kind = "FDII"[seed // 2 % 4]
    bits = rng.choice([8, 16, 32], 2) if kind == "I" else [{"F": 32, "D": 64}[kind]] * 2
    dtype = [
        (name, f"{order}{'u' if kind == 'I' else 'f'}{b // 8}")
        for name, b in zip("AB", bits, strict=True)
    ]
    events = np.array([*map(tuple, rng.integers(0, 256, (50, 2)))], dtype)
    keywords = {"DATATYPE": kind, "BYTEORD": "1,2,3,4" if order == "<" else "4,3,2,1"}
    keywords |= {"P1B": bits[0], "P2B": bits[1], "P1R": 100, "P2R": 256, "P1G": 2.5}
    content = fcs(events.tobytes(), 50, P2E="4,0" if kind == "I" else "0,0", **keywords)
    table = read(content)
    assert table.frame.to_numpy() == pytest.approx(flowio.FlowData(table.path).as_array())


def test_public_files_are_read_as_flowio_reads_them(shared):
    for path in (shared / "files/cells").glob("*.fcs"):
        expected = flowio.FlowData(path, ignore_offset_error=True).as_array()
        assert np.allclose(read_table(path, as_stored=True).frame.to_numpy(), expected, atol=1e-6)


@pytest.mark.parametrize(
    "changes",
    [
        {"P1E": "4.0,1.0"},
        {"P2R": "NA", "P1R": None, "P1G": "n/a", "P1E": "?", "TIMESTEP": "x"},
        {"SPILLOVER": "2,A,B"},
        {"SPILLOVER": "2,A,B,1,nan,0,1"},
        {"P1S": "", "NEXTDATA": 99_999, "BEGINANALYSIS": "x"},
        {"MODE": None, "TOT": None, "P1B": None, "BYTEORD": "1, 2, 3, 4"},
        {"header": ("", "")},
        {"header": (0, 0)},
        {"BEGINDATA": None, "ENDDATA": None},
        {"ENDDATA": 2064},
    ],
    ids=str,
)
def test_keywords_that_floats_do_not_need(read, changes):
    assert read(fcs(**changes)).frame.to_dict(as_series=False) == {"A": [1, 3], "B": [200, 400]}


def test_a_channel_of_its_own_type(read):
    data = np.array([(1.5, 7, 0.1), (2.5, 1000, 0.2)], "<f4,<u2,<f8").tobytes()
    content = fcs(data, 2, "ABC", P2DATATYPE="I", P2B=16, P3DATATYPE="D", P3B=64)
    assert read(content).frame.rows() == [(1.5, 7, 0.1), (2.5, 1000, 0.2)]


@pytest.mark.parametrize("bits", [24, 40, 64])
@pytest.mark.parametrize(("order", "declared"), [("little", "1,2,3,4"), ("big", "3,2,1")])
def test_integers_of_any_width(read, bits, order, declared):
    data = b"".join(n.to_bytes(bits // 8, order) for n in (286, 2**20 + 1023))
    content = fcs(data, 2, "A", DATATYPE="I", BYTEORD=declared, P1B=bits)
    assert read(content).frame["A"].to_list() == [286, 1023]


def test_a_logarithmic_channel_has_no_gain(read):
    content = fcs(bytes([0, 128]), 2, "A", DATATYPE="I", P1B=8, P1R=256, P1E="4,0", P1G=5)
    assert read(content).frame["A"].to_list() == [1, 100]


def test_names_from_a_supplement_in_latin_1_with_the_delimiter(read):
    content = fcs(supplement="/$P1S/5 µm/$P2S/CD4//8/")
    assert read(content).frame.columns == ["5 µm", "CD4/8"]


def test_several_data_sets(read):
    content = fcs(NEXTDATA=2064) + fcs(names="CD")
    assert read(content, sheet="1").frame.columns == ["C", "D"]
    with pytest.raises(InputError, match="2 data sets"):
        read(content)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"BYTEORD": "3,4,1,2"}, "byte order '3,4,1,2'"),
        ({"MODE": "C"}, "histograms"),
        ({"DATATYPE": "A"}, "data type is 'A'"),
        ({"DATATYPE": "I", "P1B": 10}, "10 bits"),
        ({"DATATYPE": "I", "P1E": "4,1", "P1R": "NA"}, "P1R"),
        ({"TOT": 3}, "3 events"),
        ({"header": (2040, 2055)}, "2 events"),
        ({"PAR": 10**9}, "limits"),
    ],
    ids=str,
)
def test_what_cannot_be_read_is_named(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(fcs(**changes))


def test_a_clock_is_told_by_its_type_or_by_its_values(read):
    rng = np.random.default_rng(0)
    ticks, seldom = np.sort(rng.integers(0, 250_000, 300)), rng.random(300) < 0.1
    events = np.column_stack([ticks, ticks % 65_536, rng.random((300, 2)), seldom]).astype("<f4")
    table = read(fcs(events.tobytes(), 300, ["HDR-T", "TLSW", "T", "FS", "pid"], P3TYPE="Time"))
    assert list(describe(table).roles.values()) == ["clock"] * 3 + ["number"] * 2


def test_nan_is_a_missing_value(read):
    assert read(fcs(np.array([1, np.nan], "<f4").tobytes(), 1)).frame.rows() == [(1, None)]
