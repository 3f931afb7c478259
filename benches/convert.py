"""Times `convert` beside a threaded NumPy and OpenCV script of the same job, and `info` on 12,000 frames.

    convert.py DTU

DTU is the official release, with a scan's 49 views under one lighting. From its photographs the script also makes a
PNG copy. "Bare" is OpenCV decoding every input and encoding an output of the
right size from memory, on as many threads: no resizing, no cameras and no interpreter start.
"""

import json
import os
import shutil
import struct
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import measure
import numpy as np
from cv2.typing import MatLike

JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95]


@dataclass
class Job:
    """One conversion."""

    name: str
    source: Path
    to: str
    scale: float
    extension: str


def in_threads(work: Callable[[Path], object], paths: Iterable[Path]) -> None:
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(work, paths))


def images_of(source: Path) -> list[Path]:
    return sorted([*source.rglob("rect_*"), *source.glob("images/*")])


def read(path: Path) -> MatLike:
    image = cv2.imread(str(path))
    assert image is not None, path
    return image


def write(path: Path, image: MatLike) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image, JPEG if path.suffix == ".jpg" else [])


def script(source: Path, output: Path, scale: float, extension: str) -> None:
    """The peer: DTU to IDR's layout, as such scripts are usually written."""
    calibration = next(source.rglob("pos_001.txt")).parent
    images = images_of(source)

    def convert(path: Path) -> None:
        image = cv2.resize(read(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        write(output / f"image/{int(path.name[5:8]) - 1:06}.{extension}", image)

    in_threads(convert, images)
    resize = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])
    matrices = [resize @ np.loadtxt(calibration / f"pos_{path.name[5:8]}.txt") for path in images]
    np.savez(output / "cameras.npz", **{f"world_mat_{index}": matrix for index, matrix in enumerate(matrices)})


def bare_seconds(job: Job, output: Path, results: list[Path]) -> float:
    outputs = dict(zip(images_of(job.source), map(read, results), strict=True))

    def recode(path: Path) -> None:
        read(path)
        write(output / f"{path.stem}.{job.extension}", outputs[path])

    start = time.perf_counter()
    in_threads(recode, outputs)
    return time.perf_counter() - start


def time_job(binary: Path, job: Job, work: Path, repeats: int) -> list[str]:
    ours, theirs, bare = [], [], []
    for _ in range(repeats):
        shutil.rmtree(work, ignore_errors=True)
        flags = ["--to", job.to, "--scale", job.scale, "--images", job.extension]
        ours.append(measure.run(binary, "convert", job.source, *flags, "-o", work / "ours"))
        theirs.append(
            measure.run(sys.executable, __file__, "--peer", job.source, work / "peer", job.scale, job.extension)
        )
        results = sorted(work.glob("ours/image*/*"))
        bare.append(bare_seconds(job, work / "bare", results))
    difference = cv2.absdiff(read(results[0]), read(min(work.glob("peer/image/*")))).mean()
    best, peer = (min(runs, key=lambda run: run.wall_s) for runs in (ours, theirs))
    return [
        job.name,
        f"{best.wall_s:.2f} s",
        f"{peer.wall_s:.2f} s",
        f"{min(bare):.2f} s",
        f"{peer.wall_s / best.wall_s:.1f}x",
        f"{best.wall_s / min(bare):.2f}",
        f"{difference:.2f}",
    ]


def png_copy(dtu: Path, target: Path) -> Path:
    """The release itself is PNG."""
    shutil.copytree(next(dtu.rglob("pos_001.txt")).parent, target / "Calibration/cal18", copy_function=shutil.copyfile)
    (target / "Calibration/cal18").chmod(0o755)
    in_threads(lambda path: write(target / f"Rectified/scan1/{path.stem}.png", read(path)), images_of(dtu))
    return target


def large_tree(root: Path, sequences: int, frames: int) -> Path:
    """MVS-Synth's layout. Opening reads only the images' headers, so that is all they have."""
    header = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", 960, 540) + bytes(9)
    extrinsic = np.diag([-1.0, 1, 1, 1]).tolist()
    pose = json.dumps({"extrinsic": extrinsic, "f_x": 579.0, "f_y": 579.0, "c_x": 480.0, "c_y": 270.0}).encode()
    for sequence in range(sequences):
        for kind, extension, content in [("images", "png", header), ("depths", "exr", b""), ("poses", "json", pose)]:
            folder = root / f"{sequence:04}" / kind
            folder.mkdir(parents=True)
            for frame in range(frames):
                (folder / f"{frame:04}.{extension}").write_bytes(content)
    return root


def main() -> None:
    if sys.argv[1:2] == ["--peer"]:
        return script(Path(sys.argv[2]), Path(sys.argv[3]), float(sys.argv[4]), sys.argv[5])
    parser = measure.parser(__doc__)
    parser.add_argument("dtu", type=Path)
    parser.add_argument("--repeats", type=int, default=2, help="the fastest run counts")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        png = png_copy(arguments.dtu, work / "png")
        jobs = [
            Job("PNG to IDR, half size", png, "idr", 0.5, "png"),
            Job("PNG to IDR, same size", png, "idr", 1, "png"),
            Job("PNG to MVSNet (JPEG), with ranges and pairs", png, "mvsnet", 1, "jpg"),
            Job("As given to IDR (PNG), 0.72 size", arguments.dtu, "idr", 0.72, "png"),
            Job("As given to COLMAP (JPEG), half size", arguments.dtu, "colmap", 0.5, "jpg"),
        ]
        header = ["Job", "mvskit", "Script", "Bare", "Script / mvskit", "mvskit / bare", "Mean grey difference"]
        measure.print_table(header, [time_job(arguments.mvskit, job, work / "out", arguments.repeats) for job in jobs])
        print()
        for sequences, frames in [(120, 100), (1, 12000)]:
            run = measure.median_run(arguments.mvskit, "info", large_tree(work / f"tree{sequences}", sequences, frames))
            print(f"info on {sequences} x {frames} frames: {run.wall_s:.2f} s")


if __name__ == "__main__":
    main()
