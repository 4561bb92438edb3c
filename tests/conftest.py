import json
import os
import sys
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from nearkin.cli.app import main
from nearkin.neighbors import cost_model

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def no_table_is_tiny():
    """Tests use small tables, which would otherwise be scanned and never reach a tree."""
    with patch.object(cost_model, "_TINY", 0):
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public tables and files, which are not part of the project."""
    folder = Path(os.environ.get("NEARKIN_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the public tables are not here; set NEARKIN_SHARED to their folder")
    return folder


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def words(self):
        """Standard output on one line, so that a phrase is found wherever it was wrapped."""
        return " ".join(self.out.split())


@pytest.fixture
def nearkin(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, at 80 columns, in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["nearkin", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Run(ending.value.code, *capsys.readouterr())

    return run
