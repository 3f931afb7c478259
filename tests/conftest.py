"""Fixtures for the tests that check the command against NumPy, SciPy, OpenCV and others."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("MVSKIT_BIN", ROOT / "target/release/mvskit")).resolve()


@pytest.fixture(scope="session")
def mvskit():
    """Runs the command with --json and gives the parsed report."""

    def run(*arguments):
        done = subprocess.run([BINARY, *map(str, arguments), "--json"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="session")
def data_dir():
    if "MVSKIT_TEST_DATA" not in os.environ:
        pytest.skip("set MVSKIT_TEST_DATA to the folder of real files")
    return ROOT / os.environ["MVSKIT_TEST_DATA"]


@pytest.fixture(scope="session")
def mvskit_fails():
    """Runs a command that must end with `status` and no panic, and gives the finished process."""

    def run(*arguments, status=1):
        done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == status and "panicked" not in done.stderr, done.stderr
        return done

    return run
