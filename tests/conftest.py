"""Fixtures for the tests that check the command against NumPy, SciPy, OpenCV and others."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def mvskit():
    """Runs the command with --json and gives the parsed report."""
    binary = Path(os.environ.get("MVSKIT_BIN", ROOT / "target/release/mvskit")).resolve()

    def run(*arguments):
        done = subprocess.run([binary, *map(str, arguments), "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def data_dir():
    if "MVSKIT_TEST_DATA" not in os.environ:
        pytest.skip("set MVSKIT_TEST_DATA to the folder of real files")
    return ROOT / os.environ["MVSKIT_TEST_DATA"]
