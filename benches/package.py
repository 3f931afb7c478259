"""Time `score dtu` through the command and through the Python package.

python benches/package.py SURFACE... --dataset DIR --scan N
"""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import measure
import mvskit

ROUNDS = 7


def compare(binary: Path, surface: Path, dataset: Path, scan: int) -> list[str]:
    arrays, scorer = mvskit.read_surface(surface), mvskit.Scorer(dataset, scan)
    command = [binary, "score", "dtu", surface, "--dataset", dataset, "--scan", scan, "--json"]
    ways: list[Callable[[], float]] = [
        lambda: json.loads(measure.run(*command).stdout)["mean"]["overall"],
        lambda: mvskit.score_dtu(surface, dataset=dataset, scan=scan).overall,
        lambda: mvskit.score_dtu(arrays.points, arrays.faces, dataset=dataset, scan=scan).overall,
        lambda: scorer(arrays.points, arrays.faces).overall,
    ]
    seconds: list[list[float]] = [[] for _ in ways]
    scores = set()
    # Taking turns spreads any drift of the machine over all four.
    for _ in range(ROUNDS):
        for way, times in zip(ways, seconds, strict=True):
            start = time.perf_counter()
            scores.add(way())
            times.append(time.perf_counter() - start)
    return [surface.name, *(f"{statistics.median(times):.3f}" for times in seconds), " ".join(map(repr, scores))]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("surfaces", type=Path, nargs="+")
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--scan", type=int, required=True)
    args = parser.parse_args()
    rows = [compare(args.mvskit, surface, args.dataset, args.scan) for surface in args.surfaces]
    measure.print_table(["input", "command s", "path s", "arrays s", "kept scorer s", "every overall, mm"], rows)


if __name__ == "__main__":
    main()
