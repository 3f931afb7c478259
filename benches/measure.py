"""Running a program under a stopwatch, and printing the figures. Shared by the benchmarks; Unix only."""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass
class Run:
    """What one run of a program cost, and what it printed."""

    wall_s: float
    cpu_s: float
    peak_mb: float
    stdout: str


def parser(description: str | None) -> argparse.ArgumentParser:
    """Arguments that every benchmark takes."""
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(__file__).resolve().parent.parent / "target/release/mvskit"
    result.add_argument("--mvskit", type=Path, default=default, help="the binary to measure")
    return result


def run(*command: object, cwd: Path | None = None) -> Run:
    """Runs `command` to its end. Exits with its messages if it fails."""
    # A child's peak memory starts at its parent's, so a fresh and small process is the parent.
    stopwatch = [sys.executable, "-S", "-c", STOPWATCH, *map(str, command)]
    done = subprocess.run(stopwatch, capture_output=True, text=True, cwd=cwd)
    if done.returncode != 0:
        sys.exit(f"{command[0]} ended with status {done.returncode}:\n{done.stderr}")
    wall_s, cpu_s, peak = map(float, done.stderr.split()[-3:])
    return Run(wall_s, cpu_s, peak * RSS_UNIT_BYTES / 1e6, done.stdout)


def median_run(*command: object, repeats: int = 3) -> Run:
    """The run with the median wall time."""
    return sorted((run(*command) for _ in range(repeats)), key=lambda one: one.wall_s)[repeats // 2]


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table with aligned columns."""
    widths = [max(len(row[column]) for row in [header, *rows]) for column in range(len(header))]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
