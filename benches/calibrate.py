"""Times `capture calibrate` and `capture undistort` beside OpenCV, from files to files, and compares their results.

    calibrate.py LEFT [RIGHT] --corners 9x6 --square 25 [--truth truth.json] [--wide]

LEFT and RIGHT are folders of checkerboard photographs with the same numbers. OpenCV gets a thread for each core, a
photograph to each, and its time leaves out the interpreter's start. Its two detectors are findChessboardCorners with
cornerSubPix, and findChessboardCornersSB with its accuracy flag.
"""

import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import measure
import numpy as np

T = TypeVar("T")


def in_threads(work: Callable[[Path], T], paths: Sequence[Path]) -> list[T]:
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, paths))


def photographs(folder: Path) -> list[Path]:
    paths = [path for path in folder.iterdir() if path.suffix.lower() in (".png", ".jpg")]
    return sorted(paths, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])


def read(path: Path, flags: int = cv2.IMREAD_UNCHANGED) -> Any:
    return cv2.imread(str(path), flags)


def classic(grey: Any, corners: tuple[int, int]) -> Any:
    is_found, points = cv2.findChessboardCorners(grey, corners)
    if not is_found:
        return None
    grid = points.reshape(corners[1], corners[0], 2)
    spacing = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
    half = int(np.clip(spacing / 3, 2, 11))
    return cv2.cornerSubPix(
        grey, points, (half, half), (-1, -1), (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 30, 0.001)
    )


def sector_based(grey: Any, corners: tuple[int, int]) -> Any:
    is_found, points = cv2.findChessboardCornersSB(grey, corners, flags=cv2.CALIB_CB_ACCURACY)
    return points if is_found else None


def opencv(folders: Sequence[Path], detect: Any, corners: tuple[int, int], square: float, wide: bool) -> dict[str, Any]:
    """The figures of `capture calibrate --json` that the table shows."""
    board = np.array([[x, y, 0] for y in range(corners[1]) for x in range(corners[0])], np.float32) * square
    size = read(photographs(folders[0])[0]).shape[1::-1]
    flags = 0 if wide else cv2.CALIB_FIX_K3
    seen = [
        in_threads(lambda path: detect(read(path, cv2.IMREAD_GRAYSCALE), corners), photographs(folder))
        for folder in folders
    ]
    found = [[points for points in camera if points is not None] for camera in seen]
    calibrate: Any = cv2.calibrateCamera
    fits = [calibrate([board] * len(points), points, size, None, None, flags=flags)[:3] for points in found]
    error, k, lens = fits[0]
    baseline = None
    if len(folders) == 2:
        left, right = zip(
            *(pair for pair in zip(*seen, strict=True) if all(points is not None for points in pair)), strict=True
        )
        stereo: Any = cv2.stereoCalibrate
        error, k, lens, _, _, _, shift, *_ = stereo(
            [board] * len(left),
            left,
            right,
            *fits[0][1:],
            *fits[1][1:],
            size,
            flags=flags | cv2.CALIB_USE_INTRINSIC_GUESS,
        )
        baseline = np.linalg.norm(shift)
    return {
        "found": sum(map(len, found)),
        "error": error,
        "k": k[[0, 0, 1], [0, 2, 2]],
        "k1": lens.flat[0],
        "baseline": baseline,
    }


def row(
    name: str, seconds: str, found: object, error: str, k: Sequence[float], k1: float, baseline: float | None
) -> list[str]:
    return [
        name,
        seconds,
        str(found),
        error,
        *(f"{value:.2f}" for value in k),
        f"{k1:.4f}",
        f"{baseline:.3f}" if baseline else "",
    ]


def median_time(work: Callable[[], T], repeats: int) -> tuple[float, T]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def opencv_undistort(paths: Sequence[Path], camera: dict[str, Any], output: Path) -> None:
    (fx, fy), (cx, cy), size = camera["focal_px"], camera["centre_px"], camera["size"]
    k = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    maps = cv2.initUndistortRectifyMap(
        k, np.array(camera["distortion"]), np.eye(3), k, (size["width"], size["height"]), cv2.CV_16SC2
    )
    output.mkdir(exist_ok=True)
    in_threads(
        lambda path: cv2.imwrite(str(output / f"{path.stem}.png"), cv2.remap(read(path), *maps, cv2.INTER_LINEAR)),
        paths,
    )


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--corners", required=True)
    parser.add_argument("--square", type=float, required=True)
    parser.add_argument("--truth", type=Path, help="the truth.json of `simulate rig`")
    parser.add_argument("--wide", action="store_true", help="have OpenCV fit k3 too")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-sb", action="store_true", help="leave out the slow sector-based detector")
    arguments = parser.parse_args()
    folders, repeats = arguments.folders, arguments.repeats
    columns, rows = map(int, arguments.corners.split("x"))

    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "ours"), Path(scratch, "theirs")
        board = [
            "--corners",
            arguments.corners,
            "--square",
            arguments.square,
        ]
        run = measure.median_run(
            arguments.mvskit, "capture", "calibrate", *folders, *board, "-o", scratch, "--json", repeats=repeats
        )
        report = json.loads(run.stdout)
        left = report["cameras"][0]
        found = sum(photo["corners"] > 0 for camera in report["cameras"] for photo in camera["photos"])
        k, baseline = [left["focal_px"][0], *left["centre_px"]], report["pair"] and report["pair"]["baseline_mm"]
        table = [
            row(
                "mvskit",
                f"{run.wall_s:.3f}",
                found,
                f"{report['reprojection_px']:.4f}",
                k,
                left["distortion"][0],
                baseline,
            )
        ]
        for name, detect in [("OpenCV", classic), ("OpenCV SB", sector_based)][: 1 if arguments.no_sb else 2]:
            work = partial(opencv, folders, detect, (columns, rows), arguments.square, arguments.wide)
            seconds, fit = median_time(work, repeats if detect is classic else 1)
            table.append(
                row(name, f"{seconds:.3f}", fit["found"], f"{fit['error']:.4f}", fit["k"], fit["k1"], fit["baseline"])
            )
        if arguments.truth:
            truth = json.loads(arguments.truth.read_text())
            centres = [np.linalg.inv(truth[side]["cam_from_world"][0])[:3, 3] for side in ("left", "right")]
            k, baseline = (
                np.array(truth["left"]["k"])[[0, 0, 1], [0, 2, 2]].tolist(),
                float(np.linalg.norm(centres[0] - centres[1])),
            )
            table.append(row("truth", "", "", "", k, truth["left"]["distortion"][0], baseline))
        measure.print_table(["calibrate", "s", "boards", "error px", "fx", "cx", "cy", "k1", "baseline mm"], table)
        print(f"mvskit took {run.peak_mb:.0f} MB.\n")

        command = ["capture", "undistort", folders[0], "--rig", scratch, "--camera", "left", "-o"]
        outputs = [ours, *(ours.with_name(f"again{number}") for number in range(1, repeats))]
        runs = sorted((measure.run(arguments.mvskit, *command, output) for output in outputs), key=lambda r: r.wall_s)
        run, paths = runs[repeats // 2], photographs(folders[0])
        seconds, _ = median_time(partial(opencv_undistort, paths, left, theirs), repeats)
        megabytes = [f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:.1f}" for folder in (ours, theirs)]
        table = [["mvskit", f"{run.wall_s:.3f}", megabytes[0]], ["OpenCV", f"{seconds:.3f}", megabytes[1]]]
        measure.print_table([f"undistort {len(paths)}", "s", "written MB"], table)
        gap = cv2.absdiff(*(read(folder / f"{paths[0].stem}.png") for folder in (ours, theirs)))
        print(f"The first images differ by {gap.mean():.3f} levels on average.")


if __name__ == "__main__":
    main()
