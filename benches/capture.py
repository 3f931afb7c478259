"""Gray-code decoding and matching beside OpenCV's structured_light, from the same two folders of photographs.

OpenCV's `decode` is one C++ call that decodes both cameras and pairs their pixels. It is set against the same steps of
`capture scan`, whose time from files also covers triangulating and writing the cloud. It needs opencv-contrib-python.
"""

import json
import tempfile
import time
from pathlib import Path

import cv2
import measure
import numpy as np


def agreement(folder: Path, maps: dict[str, str], gray_code: cv2.structured_light.GrayCodePattern) -> list[str]:
    """On a sample of the pixels that OpenCV takes as lit."""
    *stripes, white, black = read(folder)
    ours = np.dstack([np.asarray(cv2.imread(maps[key], cv2.IMREAD_UNCHANGED)) for key in ("columns", "rows")])
    lit = np.random.default_rng(0).permutation(np.argwhere(white.astype(int) - black > 40))[:20_000]
    found = [gray_code.getProjPixel(stripes, int(x), int(y)) for y, x in lit]
    is_theirs, mine = np.array([not failed for failed, _ in found]), ours[tuple(lit.T)]
    is_ours = np.isfinite(mine[:, 0])
    apart = np.abs(np.round(mine) - [place for _, place in found]).max(axis=1)[is_ours & is_theirs]
    return [folder.name, *(f"{share.mean():.2%}" for share in (is_theirs, is_ours, apart == 0, apart <= 1))]


def read(folder: Path) -> list[cv2.typing.MatLike]:
    files = sorted(folder.iterdir(), key=lambda file: (len(file.name), file.name))
    return [np.asarray(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)) for file in files]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("position", type=Path, help="the folder with left/ and right/")
    parser.add_argument("--rig", type=Path, required=True)
    parser.add_argument("--projector", required=True, help="such as 1920x1080")
    arguments = parser.parse_args()
    folders = [arguments.position / side for side in ("left", "right")]
    width, height = map(int, arguments.projector.split("x"))
    gray_code = cv2.structured_light.GrayCodePattern.create(width, height)

    start = time.perf_counter()
    both = [read(folder) for folder in folders]
    loaded = time.perf_counter()
    stripes, whites, blacks = ([images[part] for images in both] for part in (slice(-2), -2, -1))
    gray_code.decode(stripes, blackImages=blacks, whiteImages=whites)  # type: ignore[arg-type]
    in_memory, from_files = time.perf_counter() - loaded, time.perf_counter() - start
    rows = [[f"OpenCV {cv2.__version__}", f"{in_memory:.3f}", "", f"{from_files:.3f}", "", ""]]

    with tempfile.TemporaryDirectory() as output:
        common = "--projector", arguments.projector, "-o", output, "--json"
        for name, threads in [("mvskit", ()), ("mvskit, one thread", ("--threads", 1))]:
            scan = "capture", "scan", arguments.position, "--rig", arguments.rig
            run = measure.median_run(arguments.mvskit, *scan, *common, *threads)
            seconds = json.loads(run.stdout)["seconds"]
            ours = seconds["decoding"] + seconds["matching"]
            times = f"{ours:.3f}", f"{in_memory / ours:.1f}x", f"{run.wall_s:.3f}", f"{from_files / run.wall_s:.1f}x"
            rows.append([name, *times, f"{run.peak_mb:.0f}"])
        measure.print_table(["Program", "In memory (s)", "Speed", "From files (s)", "Speed", "Memory (MB)"], rows)

        decode = arguments.mvskit, "capture", "decode"
        rows = [
            agreement(folder, json.loads(measure.run(*decode, folder, *common).stdout), gray_code) for folder in folders
        ]
    print()
    measure.print_table(["Camera", "OpenCV decodes", "mvskit decodes", "Same pixel", "Within one"], rows)


if __name__ == "__main__":
    main()
