"""The library as a guest in someone else's process."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import polars as pl
import pytest
from made_up_logs import log

import nearkin

RNG = np.random.default_rng(0)
X = RNG.integers(0, 50, (6000, 5)).astype(float)
X[:30] = 70 + RNG.integers(0, 3, (30, 5))
Y = X[:, 0] + X[:, 1] > 50


def answers(x=X):
    return (
        nearkin.positive_region(x, Y, 0.1).dependency,
        nearkin.reduct(x, Y, 0.1).columns,
        nearkin.select(x[:600], Y[:600]).columns,
        nearkin.find(x, [0]).members.tolist(),
    )


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.fixture(scope="module")
def expected():
    return answers()


def test_from_several_threads(expected):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, [X] * 4)) == [expected] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork(expected):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(answers).get(timeout=120) == expected


FRAME = pl.DataFrame(
    {"x": X[:, 0], "y": Y.astype(str), "flag": X[:, 3] > 20, "code": X[:, 4].astype(int)}
).with_columns(kind=pl.when("flag").then("y").cast(pl.Categorical), text=pl.col("code").cast(str))
LOG = log()[0]


def on_a_polars_frame():
    steps = nearkin.reduct(FRAME, "y", 0.01, nominal="code").steps
    sql = nearkin.find(LOG, [3]).explanation.sql
    return steps, nearkin.find(FRAME, [0]).members.tolist(), sql


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork_of_a_process_that_has_used_polars():
    expected = on_a_polars_frame()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(on_a_polars_frame).get(timeout=30) == expected


AFTER_A_FORK = """
import datetime, os, pathlib, signal, sys
import polars as pl
frame = pl.DataFrame({"x": [n * n / 7 for n in range(600)], "y": ["u", "v"] * 300})
frame = frame.with_columns(id="r" + pl.col("x").cast(str))
moments = [datetime.datetime(2024, 1, 1 + n % 28) for n in range(600)]
zoned = frame.with_columns(t=pl.Series(moments).dt.replace_time_zone("Asia/Tokyo"))
frame.write_csv("t.csv")
if sys.argv[1] == "early":
    import nearkin
    table = nearkin.read_table("t.csv")
if os.fork():
    sys.exit(os.wait()[1] > 0)
signal.alarm(60)
import nearkin
calls = {
    "zone": lambda: nearkin.describe(zoned, "y"),
    "lazy": lambda: nearkin.describe(frame.lazy().sort("x")),
    "file": lambda: nearkin.read_table("t.csv"),
    "ids": lambda: nearkin.find(frame, "r0.0", id="id"),
    "rows": lambda: nearkin.write(nearkin.find(frame, [0]), "o.csv"),
    "roles": lambda: nearkin.write(nearkin.describe(frame), "o.csv"),
    "page": lambda: nearkin.to_html(nearkin.find(zoned, [0])),
    "codes": lambda: nearkin.describe(globals().get("table", frame), nominal="x"),
}
for name, call in calls.items():
    try:
        call()
        print(name, "works", flush=True)
    except nearkin.InputError as error:
        print(name, error, flush=True)
os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a fork that can be told afterwards")
@pytest.mark.parametrize("imported", ["early", "late"])
def test_after_a_fork_a_call_works_or_names_the_cause(tmp_path, imported):
    command = [sys.executable, "-c", AFTER_A_FORK, imported]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    lines = done.stdout.splitlines()
    assert (done.returncode, len(lines)) == (0, 8), done
    assert lines[0] == "zone works"
    assert all(line.endswith("works") or "'spawn'" in line for line in lines)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_files_are_read_after_a_fork_that_came_before_polars_ran(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    code = f"""
import os, nearkin, polars
if os.fork():
    os.wait()
else:
    print(nearkin.read_table({str(tmp_path / "t.csv")!r}))
"""
    assert python(code).stdout == "Table(1 rows, 1 columns)\n"


def test_under_joblib_with_a_read_only_memory_map(expected):
    job = joblib.delayed(nearkin.reduct)(X, Y, 0.1)
    results = joblib.Parallel(2, max_nbytes=1)([job, job])
    assert [result.columns for result in results] == [expected[1]] * 2


@pytest.mark.parametrize("form", ["float64", "float32", "int16", "fortran", "strided"])
def test_arrays_of_any_form_give_the_same_answers_and_are_not_written_to(expected, form):
    shaped = {"fortran": np.asfortranarray(X), "strided": np.repeat(X, 2, axis=1)[:, ::2]}
    x = shaped[form] if form in shaped else X.astype(form)
    x.flags.writeable = False
    assert answers(x) == expected


def test_importing_loads_nothing_heavy():
    loaded = python("import sys, nearkin; print(*sys.modules)").stdout.split()
    assert not {"numba", "sklearn", "numpy", "polars"} & set(loaded)


def test_every_public_name_resolves():
    assert all(getattr(nearkin, name).__name__ == name for name in nearkin.__all__)


SMALL_JOB = """
import nearkin
print(nearkin.positive_region([[0], [1], [9]], [0, 1, 1], 0.2, method="brute").positive)
"""


def test_the_first_run_says_that_it_compiles_and_the_second_does_not_compile(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    first, second = python(SMALL_JOB, **cache), python(SMALL_JOB, **cache)
    assert "compiling" in first.stderr
    assert "data saved" in first.stdout
    assert not second.stderr
    assert "data saved" not in second.stdout


def test_a_damaged_cache_is_compiled_anew(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    python(SMALL_JOB, **cache)
    harms = [
        ("*.nbi", lambda content: b""),
        ("*.nbc", lambda content: content[:100]),
        ("*.nbc", lambda content: content[:500] + bytes(500) + content[1000:]),
    ]
    for pattern, harm in harms:
        for file in tmp_path.rglob(pattern):
            file.write_bytes(harm(file.read_bytes()))
        mended = python(SMALL_JOB, **cache)
        assert (mended.stdout, "compiling" in mended.stderr) == ("[False False  True]\n", True)
    assert not python(SMALL_JOB, **cache).stderr


def test_with_nowhere_to_keep_compiled_code(tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder below a file
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
    }
    assert python(SMALL_JOB, **nowhere).stdout == "[False False  True]\n"
