"""Views as JupyterLab renders them, in a trusted notebook and in one that is not."""

import json
import os
import subprocess
import sys
import time

import nbformat
import numpy as np
import pytest
from colours import brightness
from playwright.sync_api import expect

import nearkin

NAMES = ["cost $ a_b_c $", "$\\frac$ paid"]
SETTINGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


def notebook(title):
    X = np.random.default_rng(0).normal(size=(200, 2)) + 8 * (np.arange(200) < 15)[:, None]
    table = dict(zip(NAMES, X.T, strict=True))
    views = [
        f"<p class='control'>{title} $x^2$</p>",
        nearkin.reduct(table, X.sum(axis=1) > 0, 0.01)._repr_html_(),
        nearkin.Review(table, [0])._repr_html_(),
        nearkin.discover(table, against={name: table[name][15:] for name in NAMES})._repr_html_(),
    ]
    outputs = [nbformat.v4.new_output("display_data", {"text/html": view}) for view in views]
    kernel = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell(outputs=outputs)]
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Gives a notebook's address on a server of this test's own."""
    folder = tmp_path_factory.mktemp("lab")
    homes = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("DATA", "CONFIG", "RUNTIME")}
    how = {"cwd": folder, "env": os.environ | homes, "stderr": subprocess.DEVNULL}
    for name in "trusted", "untrusted":
        nbformat.write(notebook(name), folder / f"{name}.ipynb")
    subprocess.run([sys.executable, "-m", "nbformat.sign", "trusted.ipynb"], check=True, **how)
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *SETTINGS], **how) as server:
        try:
            deadline = time.monotonic() + 90
            while not any(folder.glob("RUNTIME/*open.html")) and time.monotonic() < deadline:
                time.sleep(0.1)
            about = json.loads(next(folder.glob("RUNTIME/jpserver-*.json")).read_text())
            yield lambda name: f"{about['url']}doc/tree/{name}.ipynb?token={about['token']}"
        finally:
            server.terminate()


@pytest.mark.parametrize("name", ["trusted", "untrusted"])
def test_names_stay_text_and_plots_show(lab, browser, name):
    with browser.new_page(viewport={"width": 1200, "height": 4000}, color_scheme="dark") as page:
        page.goto(lab(name))
        outputs = page.locator(".jp-Notebook:visible")
        expect(outputs.locator(".control mjx-container")).to_have_count(1, timeout=90_000)
        reduct, review, changes = outputs.locator(".nearkin").all()
        assert reduct.locator("style").count() == (name == "trusted")
        assert outputs.locator(".nearkin mjx-container").count() == 0
        assert all(column in view.inner_text() for column in NAMES for view in (reduct, review))
        assert "a member?" in review.inner_text()
        assert changes.locator("tbody td").all_inner_texts()[2:6] == ["0", "15", "0%", "7.5%"]
        assert changes.locator("img").count() == 2
        assert [figure.inner_text() for figure in reduct.locator("figure").all()] == [""] * 4
        widths = reduct.locator("img").evaluate_all("all => all.map(img => img.naturalWidth)")
        assert (len(widths), min(widths) > 300) == (4, True)
        if name == "trusted":  # The notebook is light, although the system is dark.
            assert brightness(reduct, "backgroundColor") == 255
