"""Matches Middlebury 2006 scenes with both presets, beside OpenCV's semi-global matcher.

    stereo.py --peer stereo_peer.py SCENE... [--spoil]

The peer script runs OpenCV and scores every map: the error is the share of non-occluded pixels more than 1 px off.
mvskit's time is `seconds.matching` of one run of the command for each scene, and OpenCV's is its best of three.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import measure
import numpy as np
from map_peers import Array, read, write

PRESETS = ("fast", "default")
SPOILERS: dict[str, Callable[[Array], Array]] = {
    "gain 0.6": lambda levels: 0.6 * levels,
    "gamma 1.4": lambda levels: 255 * (levels / 255) ** 1.4,
}


def match(mvskit: Path, scenes: list[Path], preset: str, maps: Path) -> tuple[list[float], float]:
    """Each scene's matching time in ms, and the largest memory in MB, which is never below this script's own."""
    runs = [measure.run(mvskit, "stereo", scene, "-o", maps, "--preset", preset, "--json") for scene in scenes]
    return [1000 * json.loads(run.stdout)["seconds"]["matching"] for run in runs], max(run.peak_mb for run in runs)


def beside_opencv(mvskit: Path, peer: Path, scenes: list[Path], scratch: Path) -> None:
    columns = []
    for preset, mode in zip(PRESETS, (slice(0, 2), slice(2, 4)), strict=True):
        times_ms, peak_mb = match(mvskit, scenes, preset, scratch / preset)
        lines = measure.run(sys.executable, peer, *scenes, "--maps", scratch / preset).stdout.splitlines()[1:-1]
        figures = np.array([line.split()[-5:] for line in lines], dtype=float)
        columns += [*figures[:, mode].T, figures[:, 4], np.array(times_ms)]
        print(f"{preset}: at most {peak_mb:.0f} MB")
    table = np.array(columns).T
    named = zip([*(scene.name for scene in scenes), "mean"], [*table, table.mean(axis=0)], strict=True)
    header = [f"{name} {unit}" for name in ("OpenCV 3-way", "fast", "OpenCV 8-path", "default") for unit in ("%", "ms")]
    measure.print_table(["scene", *header], [[name, *(f"{value:.2f}" for value in row)] for name, row in named])


def spoiled(mvskit: Path, scenes: list[Path], scratch: Path) -> None:
    rows = []
    changes = [(name, view) for name in SPOILERS for view in (1, 5)]
    for index, change in enumerate([None, *changes]):
        root = scratch / str(index)
        for scene in scenes:
            copy = shutil.copytree(scene, root / "scenes" / scene.name, copy_function=shutil.copyfile)
            if change:
                image = copy / f"view{change[1]}.png"
                write(image, np.rint(SPOILERS[change[0]](read(image))).astype(np.uint8))
        row = [f"{change[0]} on view {change[1]}" if change else "none"]
        for preset in PRESETS:
            measure.run(mvskit, "stereo", root / "scenes", "-o", root / preset, "--preset", preset, "--map-only")
            score = measure.run(mvskit, "score", "disparity", root / preset, "--reference", root / "scenes", "--json")
            row.append(f"{100 * json.loads(score.stdout)['mean']['nonoccluded']['bad'][1]['share']:.2f}")
        rows.append(row)
    measure.print_table(["change", *(f"{preset} %" for preset in PRESETS)], rows)


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("scenes", type=Path, nargs="+", help="scenes of one size")
    parser.add_argument("--peer", type=Path, help="the script that runs OpenCV")
    parser.add_argument("--spoil", action="store_true", help="measure the error with a gain or a gamma on one image")
    args = parser.parse_args()
    if not (args.peer or args.spoil):
        parser.error("give --peer, --spoil or both")
    with tempfile.TemporaryDirectory() as scratch:
        if args.peer:
            beside_opencv(args.mvskit, args.peer, args.scenes, Path(scratch))
        if args.spoil:
            spoiled(args.mvskit, args.scenes, Path(scratch))


if __name__ == "__main__":
    main()
