"""Running a program under a stopwatch, and printing the figures. Shared by the benchmarks; Unix only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass
class Run:
    """What one run of a program cost, and what it printed."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    """Never below the benchmark's own memory, which a child inherits until it starts."""
    stdout: str


def parser(description: str | None) -> argparse.ArgumentParser:
    """Arguments that every benchmark takes."""
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(__file__).resolve().parent.parent / "target/release/mvskit"
    result.add_argument("--mvskit", type=Path, default=default, help="the binary to measure")
    return result


def run(*command: object, cwd: Path | None = None) -> Run:
    """Runs `command` to its end. Exits with its messages if it fails."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=stdout, stderr=stderr, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode != 0:
            sys.exit(f"{command[0]} ended with status {process.returncode}:\n{stderr.read()}")
        return Run(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * RSS_UNIT_BYTES / 1e6, stdout.read())


def median_run(*command: object, repeats: int = 3) -> Run:
    """The run with the median wall time."""
    return sorted((run(*command) for _ in range(repeats)), key=lambda one: one.wall_s)[repeats // 2]


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table with aligned columns."""
    widths = [max(len(row[column]) for row in [header, *rows]) for column in range(len(header))]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
