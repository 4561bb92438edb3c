import ipaddress
import json
import subprocess
import sys
from contextlib import ExitStack

import anndata
import dask.dataframe as dd
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client, Security
from distributed.comm.core import FatalCommClosedError
from polars.testing import assert_frame_equal

from nearkin import Review, apply_review, read_table, write
from nearkin.distributed.files import _connect


@pytest.fixture
def files(tmp_path):
    """One table, as whole.parquet and as the folder parts, with a row counter and untidy text."""
    rng, rare = np.random.default_rng(0), np.arange(1500) % 50 == 7
    a, b = rng.random((2, 1500)) + 2 * rare
    table = pl.DataFrame(
        {
            "id": [f"order-{row}" for row in range(1500)],
            "line": np.arange(1500),
            "a": a,
            "b": b,
            "shop": rng.choice(["web", " web", "store", ""], 1500),
            "label": np.where(rare, "rare", np.where(a > b, "high", "low")),
        }
    )
    table.write_parquet(tmp_path / "whole.parquet")
    (tmp_path / "parts").mkdir()
    for number, (start, stop) in {1: (0, 400), 2: (400, 400), 10: (400, 1500)}.items():
        table[start:stop].write_parquet(tmp_path / "parts" / f"part-{number}.parquet")
    return table


@pytest.fixture
def both(nearkin, client, files):
    def run(job, *words, output="csv"):
        common = [*words, "--label", "label", "--id", "id", "--json"]
        there = ["--scheduler", client.scheduler.address, "--report", "report.html"]
        local = nearkin(job, "whole.parquet", *common, "--output", f"local.{output}").json
        ours = nearkin(job, "parts", *common, *there, "--output", f"ours.{output}").json
        read = pl.read_csv if output == "csv" else pl.read_parquet
        return ours, local, read(f"ours.{output}"), read(f"local.{output}")

    return run


@pytest.mark.parametrize(("job", "output"), [("reduct", "parquet"), ("select", "csv")])
def test_columns(both, job, output):
    ours, local, *written = both(job, output=output)
    assert ours | {"distances_computed": 0} == local | {"distances_computed": 0}
    assert_frame_equal(*written)


def test_conflicts(both):
    ours, local, written, _ = both("conflicts", "--radius", "0.05")
    assert ours["dependency"] == local["dependency"] < 1
    assert written["row"].to_list() == sorted(local["conflicts"]["rows"])
    assert written["id"].to_list() == [f"order-{row}" for row in written["row"]]
    assert dict(zip(ours["classes"], ours["boundary_rows"], strict=True)) == {
        "rare": 0,
        **dict(written["label"].value_counts().rows()),
    }


def test_find(both):
    ours, local, *written = both("find", "--seed", "order-1007")
    assert ours == local
    assert ours["label"]["precision"] == 1
    assert_frame_equal(*written)


def test_a_rule_learned_from_a_sample_is_counted_on_all_rows(both, files, monkeypatch):
    monkeypatch.setattr("nearkin.schema.dataset._CLUSTER_SAMPLE_ROWS", 10)
    monkeypatch.setattr("nearkin.rare.explain._ROUNDS", 1)
    monkeypatch.setattr("nearkin.rare.search._SHORTEST_RANKING", 1)
    told = both("find", "--seed", "order-0", "--top", "5", "--ignore", "shop")[0]["explanation"]
    matched = files.filter(pl.sql_expr(told["rule"])).height
    assert told["precision"] == pytest.approx(5 * told["recall"] / matched)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nothing", "--seed", "0"], "Cannot read nothing"),
        (["none-*.parquet", "--seed", "0"], "Cannot read none-"),
        (["parts", "--seed", "1500"], "rows run from 0 to 1499"),
        (["parts", "--seed", "x", "--id", "id"], "is not in the id column"),
        (["parts", "--seed", "0", "--skip", "1"], "--skip does not apply"),
        (["parts", "--seed", "0", "--output", "parts/x.parquet"], "a part of the table"),
        (["parts/*", "--seed", "0", "--output", "parts/x.csv"], "a part of the table"),
    ],
)
def test_bad_input_is_named(nearkin, client, files, words, message):
    run = nearkin("find", *words, "--scheduler", client.scheduler.address)
    assert run.code == 2
    assert message in run.err


def test_a_rival_spelling_in_a_late_partition_is_seen(nearkin, client, files, monkeypatch):
    monkeypatch.setattr("nearkin.distributed.files._HEAD_ROWS", 100)
    files[:1].with_columns(shop=pl.lit("WEB")).write_parquet("parts/part-11.parquet")
    run = nearkin("reduct", "parts", "--label", "label", "--scheduler", client.scheduler.address)
    assert "--case merge" in run.err


def test_without_dask_the_message_says_how_to_install_it(nearkin, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask", None)
    run = nearkin("reduct", "parts", "--label", "label", "--scheduler", "local")
    assert run.code == 2
    assert 'pip install ".[dask]"' in run.err


def test_a_local_cluster_listens_on_loopback_only(files, tmp_path):
    words = ["-m", "nearkin", "conflicts", "parts/*.parquet", "--label", "label", "--json"]
    words += ["--scheduler", "local"]
    job = psutil.Popen([sys.executable, *words], cwd=tmp_path, stdout=subprocess.PIPE)
    hosts = set()
    while job.poll() is None:
        try:
            for process in [job, *job.children(recursive=True)]:
                hosts |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
            job.wait(0.2)
        except psutil.Error:
            continue
    assert sum(json.load(job.stdout)["rows"]) == 1500
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)


def test_a_local_cluster_takes_no_client_without_its_keys():
    with ExitStack() as stack:
        client = stack.enter_context(_connect("local", stack))
        workers = client.scheduler_info()["workers"]
        addresses = [client.scheduler.address, *workers, *(w["nanny"] for w in workers.values())]
        assert all(address.startswith("tls://127.0.0.1:") for address in addresses)
        stranger = Security.temporary()
        with pytest.raises((OSError, FatalCommClosedError)):
            Client(client.scheduler.address, security=stranger, timeout=2, set_as_default=False)
        assert client.submit(abs, -1).result() == 1


def test_apply_gives_the_local_answer(nearkin, client, files):
    notes = pl.format("order {} was sent to {} by the shop", "line", "label")
    table = files.with_columns(note=notes).drop("label")
    first = table.filter(pl.col("shop") != "store", pl.col("a") > 2)["id"][0]
    review = Review(table.filter(pl.col("shop") != "store"), [first], id="id", ignore="line")
    write(review.model, "m.json")
    table.write_parquet("whole.parquet")
    for number, (start, stop) in {1: (0, 400), 2: (400, 400), 10: (400, 1500)}.items():
        table[start:stop].write_parquet(f"parts/part-{number}.parquet")
    words, there = ["--id", "id", "--json"], ["--scheduler", client.scheduler.address]
    local = nearkin("apply", "m.json", "whole.parquet", *words, "--output", "local.csv")
    ours = nearkin(
        "apply", "m.json", "parts", *words, *there, "--output", "o.csv", "--report", "r.html"
    )
    assert ours.json == local.json
    assert len(ours.json["members"]) == 30
    assert "'store'" in ours.err
    assert ours.err.splitlines()[1] == local.err.splitlines()[1]
    assert_frame_equal(pl.read_csv("o.csv"), pl.read_csv("local.csv"))
    on_dask = apply_review(review.model, dd.read_parquet("parts"))
    assert (on_dask.scores == apply_review(review.model, table).scores).all()


def test_a_model_of_cells_gets_all_its_genes_on_dask():
    rng = np.random.default_rng(0)
    counts = rng.poisson(1, (200, 1200))
    counts[:20, :30] += 5
    cells = read_table(anndata.AnnData(counts, var={"var_names": [f"G{n}" for n in range(1200)]}))
    model, frame = Review(cells, [0]).model, cells.including(cells.genes.positions).frame
    on_dask = apply_review(model, dd.from_pandas(frame.to_pandas(), npartitions=2))
    assert len(model.model_.schema.names) < len(model.model_.schema.components.genes)
    assert (on_dask.scores == apply_review(model, cells).scores).all()
