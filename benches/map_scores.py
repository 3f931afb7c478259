"""Times `score disparity`, `score depth` and `score images` beside NumPy and scikit-image, on large folders.

    map_scores.py MIDDLEBURY_SCENE...

The folders are made from the given 2006 scenes, in a temporary folder. The peer's time leaves out starting Python.
Its decoding time is for the same files, read by OpenCV on one thread.
"""

import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import measure
import numpy as np
from map_peers import (
    Figures,
    depth_errors,
    difference,
    disparity_errors,
    image_scores,
    middlebury_truth,
    read,
    write,
    write_camera,
)

RANDOM = np.random.default_rng(0)


def make_disparities(root: Path, sources: list[Path], count: int) -> list[tuple[Path, Path]]:
    pairs = []
    for index in range(count):
        scene, estimate = root / f"reference/s{index:03}", root / f"estimates/s{index:03}.pfm"
        shutil.copytree(sources[index % len(sources)], scene, ignore=shutil.ignore_patterns("view[02346].png"))
        truth = middlebury_truth(scene)[0]
        write(estimate, truth + RANDOM.laplace(0, 0.4, truth.shape))
        pairs.append((estimate, scene))
    return pairs


def make_views(
    root: Path, sources: list[Path], count: int, size: tuple[int, int], kind: str
) -> list[tuple[Path, Path]]:
    """An MVSNet scene, and noisy copies of its `kind` of files: depths or images."""
    pairs = []
    k = np.array([[size[0], 0, size[0] / 2], [0, size[0], size[1] / 2], [0, 0, 1]])
    for view in range(count):
        source, name = sources[view % len(sources)], f"{view:08}"
        truth = cv2.resize(read(source / "view1.png"), size)
        write(root / f"reference/images/{name}.png", truth)
        write_camera(root / f"reference/cams/{name}_cam.txt", k, np.eye(4))
        if kind == "depths":
            name, truth = f"{name}.pfm", 2e5 / (200.0 + cv2.resize(read(source / "disp1.png"), size))
            write(root / f"reference/depths/{name}", truth)
            write(root / f"estimates/{name}", truth + RANDOM.laplace(0, 3, truth.shape))
        else:
            name = f"{name}.png"
            write(root / f"estimates/{name}", cv2.GaussianBlur(truth, (0, 0), 1))
        pairs.append((root / f"estimates/{name}", root / f"reference/{kind}/{name}"))
    return pairs


def peer_disparity(estimate: Path, scene: Path) -> Figures:
    values, (truth, visible) = read(estimate), middlebury_truth(scene)
    regions = {"nonoccluded": visible, "all": np.isfinite(truth)}
    return {name: disparity_errors(values, truth, region) for name, region in regions.items()}


def compare(
    mvskit: Path, kind: str, root: Path, pairs: list[tuple[Path, Path]], peer: Callable[[Path, Path], Figures]
) -> list[str]:
    ours = measure.median_run(mvskit, "score", kind, root / "estimates", "--reference", root / "reference", "--json")
    start = time.perf_counter()
    expected = [peer(*pair) for pair in pairs]
    peer_s = time.perf_counter() - start
    start = time.perf_counter()
    for path in (path for pair in pairs for path in pair):
        for file in path.glob("disp?.png") if path.is_dir() else [path]:
            read(file)
    decoding_s = time.perf_counter() - start
    scenes = json.loads(ours.stdout)["scenes"]
    found = scenes if kind == "disparity" else scenes[0]["views"]
    worst = max(difference(*both) for both in zip(found, expected, strict=True))
    figures = [f"{ours.wall_s:.3f}", f"{peer_s:.2f}", f"{decoding_s:.2f}"]
    return [kind, str(len(pairs)), *figures, f"{peer_s / ours.wall_s:.1f}x", f"{worst:.0e}"]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("scenes", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=100, help="files in each folder")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        maps, depths, images = (Path(temporary, name) for name in ("disparity", "depth", "images"))
        rows = [
            compare(args.mvskit, "disparity", maps, make_disparities(maps, args.scenes, args.count), peer_disparity),
            compare(
                args.mvskit,
                "depth",
                depths,
                make_views(depths, args.scenes, args.count, (960, 540), "depths"),
                lambda estimate, truth: depth_errors(read(estimate), read(truth)),
            ),
            compare(
                args.mvskit,
                "images",
                images,
                make_views(images, args.scenes, args.count, (400, 300), "images"),
                lambda render, truth: image_scores(read(render) / 255, read(truth) / 255),
            ),
        ]
    header = [
        "score",
        "files",
        "mvskit s",
        "peer s",
        "of which decoding",
        "speed-up",
        "largest difference",
    ]
    measure.print_table(header, rows)


if __name__ == "__main__":
    main()
