"""Every command that writes, on inputs so small that each takes a moment."""

import resource
import signal
import subprocess
import zipfile
from dataclasses import dataclass

import cv2
import numpy as np
from samples import rig, save
from scene_files import BINARY

MARK = "UNFINISHED-mvskit.txt"
TABLETOP = "simulate tabletop --views 3 --size 128x96 --lights 3 --spacing 3 --depths"


@dataclass
class Writer:
    """Command lines, run in the inputs' folder, with OUT for a folder of the test's own."""

    command: str
    # Accepts the output only if it is whole.
    reader: str | None = None
    # The folder that a run holds against a second one.
    held: str | None = None


WRITERS = {
    "convert": Writer("convert dtu --to mvsnet -o OUT", "info OUT", "."),
    "tabletop": Writer(f"{TABLETOP} -o OUT", "info OUT/Rectified/scan1", "Rectified/scan1"),
    "street": Writer("simulate street --frames 3 --size 64x48 -o OUT", "info OUT/0000", "0000"),
    "render": Writer("render cloud.ply --scene dtu -o OUT", "fuse dtu --depths OUT -o OUT.ply", "."),
    "reconstruct": Writer("reconstruct dtu --preset fast --device cpu -o OUT", "fuse dtu --depths OUT -o OUT.ply"),
    "stereo": Writer("stereo pairs --preset fast -o OUT", "score disparity OUT --reference pairs", "."),
    "download": Writer("download middlebury2006 --size third --scan Aloe --from Aloe.zip -o OUT", "info OUT"),
    "patterns": Writer("capture patterns --size 64x64 -o OUT", None, "."),
    "undistort": Writer(
        "capture undistort pairs/a/im?.png --rig rig.json -o OUT --replace",
        "capture undistort OUT --rig rig.json -o OUT.2",
        ".",
    ),
    "board": Writer("capture board -o OUT/a.svg"),
    "fuse": Writer("fuse dtu --depths dtu/Depths/scan1 -o OUT/a.ply"),
    "mesh": Writer("mesh cloud.ply --depth 5 -o OUT/a.ply"),
    "score dtu": Writer("score dtu cloud.ply --dataset dtu --scan 1 --save-errors OUT -o OUT/a.json"),
    "score cloud": Writer("score cloud cloud.ply --reference cloud.ply --save-errors OUT -o OUT/a.json"),
    "score disparity": Writer(
        "score disparity pairs/a/disp0GT.pfm --reference pairs/a --save-errors OUT -o OUT/a.json"
    ),
    "dtueval": Writer("dtueval --data cloud.ply --mode pcd --dataset_dir dtu --vis_out_dir OUT"),
    "compare": Writer("compare result.json -o OUT/a.md --html OUT/a.html"),
}


def words(line, out=""):
    return [BINARY, *(word.replace("OUT", str(out)) for word in line.split()), "--quiet"]


def run(line, inputs, out="", prepare=None, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(words(line, out), cwd=inputs, preexec_fn=prepare, errors="replace", timeout=120, **streams)


def stop_at(size, by_signal):
    """Has the system stop the first file that grows past `size`, by killing the process or by failing the write."""

    def prepare():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if by_signal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return prepare


def make_inputs(root):
    run(f"{TABLETOP} -o dtu", root).check_returncode()
    save(root / "cloud.ply", (root / "dtu/Points/stl/stl001_total.ply").read_bytes())
    run("score dtu cloud.ply --dataset dtu --scan 1 -o result.json", root).check_returncode()
    for name, width in {"a": 48, "b": 96}.items():
        texture = cv2.blur(np.random.default_rng(0).integers(0, 256, (32, width + 4), "u1"), (2, 2))
        calib = "cam0=[50 0 24; 0 50 16; 0 0 1]\ncam1=[50 0 24; 0 50 16; 0 0 1]\nbaseline=10\nndisp=16\n"
        files = {"im0.png": texture[:, :-4], "im1.png": texture[:, 4:], "calib.txt": calib}
        for file, content in (files | {"disp0GT.pfm": np.full((32, width), 4, "f4")}).items():
            save(root / "pairs" / name / file, content)
    list(rig(root))
    with zipfile.ZipFile(root / "Aloe.zip", "w") as archive:
        archive.writestr("Aloe/dmin.txt", "200")
        for name, level in {"disp1": 0, "disp5": 0, "view1": 9, "view5": 0}.items():
            pixels = np.full((370, 32), 40, "u1")
            archive.writestr(f"Aloe/{name}.png", cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_COMPRESSION, level])[1])
    return root


def contents(folder):
    """Every file below `folder`, but for what a command keeps in order to resume."""
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    kept = {".resume", ".mvskit-download", ".mvskit-staging"}
    return {str(name): path.read_bytes() for name, path in files.items() if not kept & set(name.parts)}
