import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest
from colours import brightness
from made_up_logs import log
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
LOOK = 300  # milliseconds in which a person could have judged a row
expect.set_options(timeout=30_000)


class Server:
    """`nearkin review --web` in a process of its own."""

    def __init__(self, folder, *words, **environment):
        command = [sys.executable, "-m", "nearkin", "review", "t.csv", "--web"]
        command += [] if "--seed" in words else ["--seed", "0"]
        self.saved = folder / "t.review.jsonl"
        self.process = subprocess.Popen(
            [*command, *words],
            cwd=folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        found = (re.search(r"http://\S+", line) for line in self.process.stderr)
        self.address = next(filter(None, found))[0]
        parts = urlsplit(self.address)
        self.port, self.query = parts.port, f"?{parts.query}"

    def steps(self):
        records = map(json.loads, self.saved.read_text().splitlines()[1:])
        return [(record["row"], record["answer"]) for record in records if "row" in record]

    def request(self, method, path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(method, path, headers=headers)
        status = connection.getresponse().status
        connection.close()
        return status

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def start(tmp_path):
    rng, rare = np.random.default_rng(0), np.arange(200) < 12
    pl.DataFrame(
        {
            "noise": rng.random(200).round(3),
            f"kind {MARKUP}": np.where(rare, f"={MARKUP}", rng.choice(["a", "b"], 200)),
            "note": [f"</td><script>alert({row})</script>" for row in range(200)],
            "secret": "hush",
        }
    ).write_csv(tmp_path / "t.csv")
    servers = []

    def start(*words, ignoring="secret", **environment):
        opening = [] if environment else ["--no-open"]
        servers.append(Server(tmp_path, "--ignore", ignoring, *opening, *words, **environment))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def tab(browser):
    context = browser.new_context()

    def tab(server, width=1280, height=720):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.trouble = []
        page.on("console", lambda message: page.trouble.append(message.text))
        page.on("pageerror", lambda error: page.trouble.append(str(error)))
        page.on("dialog", lambda dialog: (page.trouble.append("dialog"), dialog.dismiss()))
        home = f"http://127.0.0.1:{server.port}/"
        page.on("request", lambda r: r.url.startswith(home) or page.trouble.append(r.url))
        page.goto(server.address)
        return page

    yield tab
    context.close()


def shown_row(page):
    return int(page.locator("h1").get_attribute("data-row"))


def press(page, key, step):
    """Press a key, wait for the review to reach `step`, and return the row that was on show."""
    row = shown_row(page)
    page.wait_for_timeout(LOOK)
    page.keyboard.press(key)
    expect(page.locator("header")).to_have_attribute("data-step", str(step))
    return row


def test_a_review_by_keyboard_survives_a_kill_and_shows_markup_as_text(start, tab):
    server = start()
    page = tab(server)
    a, b, c, d = (press(page, key, step) for step, key in enumerate("yysn", 1))
    press(page, "u", 5)
    assert shown_row(page) == d
    assert server.steps() == [(a, "yes"), (b, "yes"), (c, "skip"), (d, "no"), (d, "undo")]
    expect(page.locator("svg")).to_have_attribute("aria-label", "2 finds in 3 answers")
    expect(page.locator("pre")).to_contain_text(MARKUP)
    names, cells = (page.locator(part).all_inner_texts() for part in ("tbody th", ".own"))
    shown = dict(zip(names, cells, strict=True))
    assert shown.keys() == {f"kind {MARKUP}", "noise", "note"}
    expect(page.locator("tbody")).to_contain_text(f"={MARKUP}")  # the seed's cell
    assert shown["note"] == f"</td><script>alert({d})</script>"
    assert (page.locator("img").count(), "hush" in page.content(), page.trouble) == (0, False, [])

    server.kill()
    page.wait_for_timeout(LOOK)
    page.keyboard.press("y")
    expect(page.get_by_role("alert")).to_contain_text("may have been saved")
    server = start("--json")
    page = tab(server)
    assert press(page, "y", 6) == d
    with page.expect_download() as download:
        page.get_by_text("Download members").click()
    members = pl.read_csv(download.value.path())
    assert members["row"].to_list()[:4] == [0, a, b, d]
    assert members[f"kind {MARKUP}"][0] == f"'={MARKUP}"

    page.get_by_text("Finish").click()
    expect(page.locator("h1")).to_contain_text("The review is saved")
    assert json.loads(server.process.communicate(timeout=30)[0])["confirmed"] == [0, a, b, d]
    assert (server.process.returncode, page.trouble) == (0, [])


def test_telling_words_are_marked_and_a_clock_is_said_not_to_be_compared(start, tab, tmp_path):
    log()[0][3:].with_columns(pl.col("message") + MARKUP).write_csv(tmp_path / "t.csv")
    page = tab(start(ignoring="host"))
    assert page.locator(".own mark").all_inner_texts() == ["storage", "interrupt", "on", "node"]
    names = ["message", "at (not compared)", "pid (not compared)"]
    assert page.locator("tbody th").all_inner_texts() == names
    assert (page.locator("img").count(), page.trouble) == (0, [])


def test_a_double_click_a_held_key_a_reload_and_a_second_tab_record_nothing_twice(start, tab):
    server = start()
    one, other = tab(server), tab(server)
    first = shown_row(one)
    # So slow that the next row is on show before the second click.
    one.get_by_role("button", name="Yes").dblclick(delay=700)
    expect(one.locator("header")).to_have_attribute("data-step", "1")
    second = shown_row(one)
    one.reload()
    assert (shown_row(one), server.steps()) == (second, [(first, "yes")])

    assert press(other, "n", 1) == first
    expect(other.get_by_role("status")).to_contain_text("already has the answer yes")
    assert other.locator(".refused").count() == 1
    other.wait_for_timeout(LOOK)
    other.keyboard.down("y")
    expect(other.locator("header")).to_have_attribute("data-step", "2")
    assert other.locator(".refused").count() == 0
    other.wait_for_timeout(LOOK)
    other.keyboard.down("y")
    press(one, "u", 2)
    expect(one.get_by_role("status")).to_contain_text("Nothing was undone")
    assert server.steps() == [(first, "yes"), (second, "yes")]


def test_strangers_are_refused_and_ctrl_c_gives_the_result(start, tmp_path):
    server = start("--output", "o.csv")
    routes = ["GET /", "GET /findings", "GET /members.csv", "POST /answer/5/yes", "POST /undo/0"]
    for method, path in map(
        str.split, [*routes, "POST /finish", "POST /ask/random", "POST /seed/5"]
    ):
        for query in ("", "?token=", "?token=%C3%A9", "?ticket=", server.query[:-1]):
            assert server.request(method, path + query) == 403
        for headers in (
            {"Host": f"other.example:{server.port}"},
            {"Host": "other.example", "Origin": "http://other.example"},
            {"Origin": "http://other.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert server.request(method, path + server.query, **headers) == 403
    for path in ("/answer/200/yes", "/answer/5/maybe", f"/answer/{'9' * 30}/no"):
        assert server.request("POST", path + server.query) == 400
    assert server.request("GET", "/answer/5/yes" + server.query) == 405
    assert server.steps() == []
    assert server.request("POST", "/answer/5/yes" + server.query) == 200
    server.process.send_signal(signal.SIGINT)
    out, err = server.process.communicate(timeout=30)
    assert ("members in 200 rows" in out, err.splitlines()[-1]) == (True, "Wrote o.csv.")
    assert (server.process.returncode, server.steps()) == (0, [(5, "yes")])
    assert pl.read_csv(tmp_path / "o.csv")["row"][:2].to_list() == [0, 5]


def test_the_browser_is_started_with_a_ticket_that_works_once(start, browser, tmp_path):
    program, opened = tmp_path / "browser", tmp_path / "opened"
    program.write_text('#!/bin/sh\nprintf %s "$1" > draft && mv draft opened\n')
    program.chmod(0o755)
    server = start(BROWSER=str(program))
    deadline = time.monotonic() + 30
    while not opened.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert server.query.removeprefix("?token=") not in opened.read_text()
    with browser.new_page() as page:
        page.goto(opened.read_text())
        press(page, "y", 1)
        assert page.goto(opened.read_text()).status == 403


def test_space_after_a_click_scrolls(start, tab):
    server = start()
    page = tab(server, 390, 400)
    page.get_by_role("button", name="Yes").click()
    expect(page.locator("header")).to_have_attribute("data-step", "1")
    page.wait_for_timeout(2 * LOOK)
    page.keyboard.press("Space")
    page.wait_for_timeout(2 * LOOK)
    assert (page.evaluate("scrollY") > 0, len(server.steps())) == (True, 1)


def test_a_bounce_counts_once_and_says_so_but_brisk_clicks_all_count(start, tab):
    server = start()
    page = tab(server)
    chromium, now = page.context.new_cdp_session(page), time.time()

    def settled(step):
        expect(page.locator("header")).to_have_attribute("data-step", str(step))
        page.wait_for_timeout(100)

    # The events carry their own times, so that a slow machine cannot stretch the bounce.
    for step, moment in enumerate([now, now + 0.15]):
        chromium.send(
            "Input.dispatchKeyEvent", {"type": "keyDown", "key": "n", "timestamp": moment}
        )
        settled(1)
        assert page.get_by_role("alert").is_visible() == bool(step)
    assert "Not recorded" in page.get_by_role("alert").inner_text()
    box = page.get_by_role("button", name="No").bounding_box()
    click = {"x": box["x"] + 9, "y": box["y"] + 9, "button": "left"}
    for count in range(1, 6):
        page.wait_for_timeout(350)
        for kind in "mousePressed", "mouseReleased":
            chromium.send("Input.dispatchMouseEvent", click | {"type": kind, "clickCount": count})
        settled(1 + count)
    assert [answer for _, answer in server.steps()] == ["no"] * 6
    assert not page.get_by_role("alert").is_visible()


def test_an_answer_whose_reply_is_lost_may_have_been_saved(start, tab):
    server = start()
    page = tab(server)
    page.route("**/answer/**", lambda route: (route.fetch(), route.abort()))
    page.keyboard.press("y")
    expect(page.get_by_role("alert")).to_contain_text("may have been saved")
    assert len(server.steps()) == 1


def long_cells(folder):
    rng, rare = np.random.default_rng(0), np.arange(200) < 12
    filler = "the worker was reading from the store " * 20
    pl.DataFrame(
        {
            "message": [
                f"{filler}{'fatal' if r else 'slow'} {n} {filler}" for n, r in enumerate(rare)
            ],
            "shop": np.where(rare, "salt and pepper or not", rng.choice(["a", "b", "c"], 200)),
            "lat": (51.5073 + rng.permutation(200) * 1e-7).round(7),
            **{f"x{n}": rng.normal(size=200) for n in range(40)},
            "secret": "hush",
        }
    ).write_csv(folder / "t.csv")


@pytest.mark.parametrize("width", [390, 1280])
def test_long_cells_show_their_difference_and_open_whole(start, tab, tmp_path, width):
    long_cells(tmp_path)
    page, table = tab(start(), width, 640), pl.read_csv(tmp_path / "t.csv")
    row, line = shown_row(page), page.locator("tr.long")
    for side, number in {".own": row, ".seed": 0}.items():
        cell = line.locator(side)
        assert cell.bounding_box()["width"] > 0.6 * width
        assert len(cell.inner_text()) < 250
        assert str(number) in cell.locator(".differs").all_inner_texts()
    line.locator(".unfold").first.click()
    assert line.locator(".own").inner_text().strip() == table["message"][row].strip()
    assert page.locator("tbody tr:visible").count() == 30
    page.keyboard.press("a")
    assert page.locator("tbody tr:visible").count() == 43
    assert page.locator("tr", has_text="lat").locator(".own").inner_text() == str(table["lat"][row])
    page.evaluate("scrollTo(0, 600)")
    headings, bar = (page.locator(part).bounding_box() for part in ("thead", "footer"))
    assert headings["y"] == 0
    assert headings["height"] + bar["height"] < 640 / 4
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_r_shows_the_rule_and_q_finishes_with_the_download_left(start, tab, tmp_path):
    long_cells(tmp_path)
    server = start("--ignore", "message")
    page = tab(server, 390, 640)
    page.keyboard.press("r")
    expect(page.locator("#rule pre")).to_be_in_viewport()
    assert page.locator("#rule pre span").first.inner_text().endswith('"salt and pepper or not"')
    page.keyboard.press("q")
    assert server.process.wait(30) == 0
    with page.expect_download() as download:
        page.get_by_text("Download members").click()
    assert download.value.suggested_filename == "members.csv"
    assert (pl.read_csv(download.value.path())["row"][0], page.trouble) == (0, [])


def test_the_page_follows_a_dark_system(start, tab):
    page = tab(start())
    for scheme, is_dark in {"light": False, "dark": True}.items():
        page.emulate_media(color_scheme=scheme)
        assert (brightness(page.locator("body"), "backgroundColor") < 60) == is_dark
        assert (brightness(page.locator("h1"), "color") > 200) == is_dark


@pytest.mark.usefixtures("start")
def test_a_port_in_use_is_a_plain_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = ["review", "t.csv", "--seed", "0", "--web", "--port", str(taken.getsockname()[1])]
        run = subprocess.run(
            [sys.executable, "-m", "nearkin", *words], cwd=tmp_path, capture_output=True
        )
    assert (run.returncode, b"Cannot listen on port" in run.stderr) == (2, True)


def test_sigterm_gives_the_result_and_printed_commands_keep_the_page(start, tmp_path):
    server = start("--output", "o.csv")
    assert server.request("POST", "/answer/5/yes" + server.query) == 200
    server.process.terminate()
    out, _ = server.process.communicate(timeout=30)
    assert (server.process.returncode, (tmp_path / "o.csv").exists()) == (0, True)
    assert "--web --no-open" in out


def test_the_ways_to_go_on_are_on_the_page_when_rows_run_out_and_after_finish(start, tab):
    server = start("--ask", "skipped")
    for step in "/answer/7/no", "/answer/8/skip":
        assert server.request("POST", step + server.query) == 200
    page = tab(server)
    assert press(page, "y", 3) == 8
    expect(page.locator("h1")).to_contain_text("No row is left")
    page.wait_for_timeout(LOOK)
    page.get_by_role("button", name="random rows").click()
    expect(page.locator("p.warning")).to_contain_text("more random rows")
    page.get_by_role("textbox").press_sequentially("yq")  # These are no answers here.
    page.get_by_role("textbox").fill("7")
    page.wait_for_timeout(LOOK)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("you had said no")
    expect(page.locator("main")).to_contain_text("The seed is row 7")
    press(page, "u", 5)
    assert server.steps()[-2:] == [(7, "yes"), (8, "undo")]
    page.keyboard.press("q")
    for words in "--web --no-open --add-seed ROW", "--ask skipped", "--ask random":
        expect(page.locator("main")).to_contain_text(words)
    assert page.trouble == []


def test_on_a_phone_no_value_breaks_and_a_long_id_takes_one_line(start, tab, tmp_path):
    rng = np.random.default_rng(0)
    pl.DataFrame(
        {
            "id": [f"{'arn:aws:sts::0123456789:assumed-role/' * 8}{n}" for n in range(200)],
            "at": [f"06:55:{n % 60:02}" for n in range(200)],
            "address": [f"192.168.100.{200 + n % 9}" for n in range(200)],
            "bytes": rng.integers(10**11, 10**12, 200) + 0.25,
            "secret": "hush",
        }
    ).write_csv(tmp_path / "t.csv")
    first = pl.read_csv(tmp_path / "t.csv")["id"][0]
    page = tab(start("--id", "id", "--seed", first), 360, 640)
    press(page, "y", 1)
    for cell in page.locator("td.own, td.seed").all():
        lines = (
            "e => new Set([...e.children].flatMap(s => [...s.getClientRects()].map(r => r.top)))"
        )
        assert cell.evaluate(f"{lines}.size") == 1
    assert page.locator("h1").bounding_box()["height"] < 80
    assert page.locator("footer").bounding_box()["height"] < 640 / 4
    with page.expect_download() as download:
        page.get_by_text("Download members").click()
    assert ",06:55:00," in download.value.path().read_text()
