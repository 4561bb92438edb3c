import io
import shlex

import numpy as np
import polars as pl
from made_up_payments import RATIO, payments


def test_from_payments_to_a_nightly_model(nearkin, monkeypatch):
    (table, odd), (later, others) = payments(), payments(1)
    table.write_csv("may.csv")
    later.write_csv("june.csv", separator=";", decimal_comma=True)
    found = nearkin("discover", "may.csv", "--per", "account", "--output", "groups.parquet")
    assert pl.read_parquet("groups.parquet").filter(group=1)[RATIO].min() > 8
    [command] = (line for line in found.out.splitlines() if "nearkin review" in line)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"q\n")))
    asked = nearkin(*shlex.split(command)[1:], "--add-seed", *odd, "--model", "m.json")
    assert "; usually" in asked.words + asked.err
    applied = nearkin("apply", "m.json", "june.csv", "--json", "--fail-if-found")
    assert applied.code == 3
    assert sorted(applied._replace(code=0).json["members"]) == others.tolist()
    for words in ["--sql"], ["--sql", "postgres"]:
        refused = nearkin("apply", "m.json", "june.csv", *words)
        assert (refused.code, refused.out, "derived by per" in refused.err) == (2, "", True)


def test_a_burst_in_an_access_log_is_a_whole_job(nearkin, tmp_path):
    rng = np.random.default_rng(0)
    seconds = np.sort(np.append(rng.integers(86_400, size=2000), 40_000 + np.arange(120) // 4))
    is_burst = (seconds >= 40_000) & (seconds < 40_030)
    lines = [
        f"10.0.0.{7 if burst else rng.integers(40)} - - [17/May/2015:{s // 3600:02}:"
        f'{s // 60 % 60:02}:{s % 60:02} +0000] "GET / HTTP/1.1" 200 {rng.integers(100, 9000)}\n'
        for s, burst in zip(seconds, is_burst, strict=True)
    ]
    (tmp_path / "access.log").write_text("".join(lines))
    words = "discover", "access.log", "--pattern", "access", "--per", "ip", "--json"
    members = nearkin(*words).json["groups"][0]["members"]
    assert is_burst[members].sum() >= 0.9 * max(120, len(members))
    assert nearkin(*words, "--against", "access.log").json["groups"] == []
