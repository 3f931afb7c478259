"""Inputs for the survey of all commands, made from a seed at three sizes. Each is made when it is first asked for."""

import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import cv2
import measure
import mvskit
import numpy as np

SIZES = ["small", "usual", "tenfold"]
RIG_SIZES = {"small": "400x300", "usual": "800x600", "tenfold": "2530x1898"}
# Copies of the table top stand this far apart, so that none sees another.
COPY_STEP_MM = 3000.0


@dataclass
class Inputs:
    """The inputs of one size, kept below `root`."""

    root: Path
    size: str
    seed: int
    binary: Path

    def pick(self, small: int, usual: int) -> int:
        return {"small": small, "usual": usual, "tenfold": 10 * usual}[self.size]

    @property
    def copies(self) -> int:
        return self.pick(1, 1)

    @property
    def unit(self) -> "Inputs":
        """Those that the tenfold inputs are multiples of."""
        return Inputs(self.root, "usual", self.seed, self.binary) if self.size == "tenfold" else self

    def run(self, *words: object) -> None:
        measure.run(self.binary, *words, "--quiet")


def kept(suffix: str = "") -> Callable[[Callable[[Inputs, Path], None]], Callable[[Inputs], Path]]:
    """Turns a function that writes an input into one that gives its path, and writes it only once."""

    def decorate(make: Callable[[Inputs, Path], None]) -> Callable[[Inputs], Path]:
        @wraps(make)
        def path_of(inputs: Inputs) -> Path:
            path = inputs.root / f"{inputs.size}-{inputs.seed}" / f"{make.__name__}{suffix}"
            done = path.with_name(f".{path.name}.done")
            if not done.exists():
                shutil.rmtree(path, ignore_errors=True)
                (path.parent if suffix else path).mkdir(parents=True, exist_ok=True)
                make(inputs, path)
                done.touch()
            return path

        return path_of

    return decorate


def link(original: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.hardlink_to(original)


@kept()
def table(inputs: Inputs, path: Path) -> None:
    """A DTU scan with its reference and true depths."""
    small = ["--views", 6, "--size", "400x300", "--spacing", 0.8] if inputs.size == "small" else []
    inputs.run("simulate", "tabletop", "-o", path, "--seed", inputs.seed, "--lights", 3, "--depths", *small)


@kept()
def scene(inputs: Inputs, path: Path) -> None:
    """The scan in MVSNet's layout, without pairs. Tenfold, it is ten such scans side by side."""
    source = table(inputs.unit)
    views = mvskit.open(source).cameras()
    for copy in range(inputs.copies):
        for number, view in enumerate(views, copy * len(views)):
            pose = view.cam_from_world.copy()
            pose[:3, 3] -= pose[:3, 0] * COPY_STEP_MM * copy
            extrinsic, intrinsic = ("\n".join(" ".join(map(str, row)) for row in m) for m in (pose, view.K))
            link(source / f"Rectified/scan1/rect_{view.id + 1:03}_3_r5000.png", path / f"images/{number:08}.png")
            link(source / f"Depths/scan1/{view.id:08}.pfm", path / f"depths/{number:08}.pfm")
            (path / "cams").mkdir(exist_ok=True)
            text = f"extrinsic\n{extrinsic}\n\nintrinsic\n{intrinsic}\n\n425 2.65\n"
            (path / f"cams/{number:08}_cam.txt").write_text(text)


@kept()
def reconstruction(inputs: Inputs, path: Path) -> None:
    """Its depth maps at half size, as networks give them."""
    if inputs.size != "tenfold":
        return inputs.run("reconstruct", scene(inputs), "-o", path, "--scale", 0.5, "--device", "cpu")
    for folder in ("depth_est", "confidence", "normal"):
        for number, original in enumerate(10 * sorted((reconstruction(inputs.unit) / folder).iterdir())):
            link(original, path / folder / f"{number:08}.pfm")


@kept(".ply")
def cloud(inputs: Inputs, path: Path) -> None:
    """The reconstructed points, with their normals, repeated with noise up to a fused cloud's size."""
    surface = mvskit.read_surface(reconstruction(inputs.unit) / "cloud.ply")
    count, random = inputs.pick(100_000, 10_000_000), np.random.default_rng(inputs.seed)
    properties = "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    with path.open("wb") as file:
        file.write(f"ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{properties}end_header\n".encode())
        while count:
            chosen = np.linspace(0, len(surface.points) - 1, min(count, len(surface.points))).astype(int)
            noise = random.standard_normal((len(chosen), 3), np.float32) * 0.1
            np.hstack([surface.points[chosen] + noise, surface.normals[chosen]]).astype("<f4").tofile(file)
            count -= len(chosen)


@kept(".ply")
def surface(inputs: Inputs, path: Path) -> None:
    """A mesh of the scan. Tenfold, each triangle lies there ten times, a little apart."""
    if inputs.size != "tenfold":
        return inputs.run("mesh", cloud(inputs), "-o", path, "--depth", inputs.pick(7, 10), "--auto-trim")
    mesh = mvskit.read_surface(surface(inputs.unit))
    faces = np.zeros(len(mesh.faces), [("count", "u1"), ("corners", "<u4", 3)])
    faces["count"] = 3
    vertices = f"element vertex {10 * len(mesh.points)}\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    triangles = f"element face {10 * len(faces)}\nproperty list uchar uint vertex_indices\n"
    with path.open("wb") as file:
        file.write(f"ply\nformat binary_little_endian 1.0\n{vertices}{triangles}end_header\n".encode())
        for copy in range(10):
            (mesh.points + 0.03 * copy).astype("<f4").tofile(file)
        for copy in range(10):
            faces["corners"] = mesh.faces + copy * len(mesh.points)
            faces.tofile(file)


@kept()
def estimates(inputs: Inputs, path: Path) -> None:
    """A noisy depth map in depth_est/ and a noisy image in renders/, for each view of the scene."""
    for truth, folder in (("depths", "depth_est"), ("images", "renders")):
        if inputs.size == "tenfold":
            for number, original in enumerate(10 * sorted((estimates(inputs.unit) / folder).iterdir())):
                link(original, path / folder / f"{number:08}{original.suffix}")
            continue
        (path / folder).mkdir()
        for file in (scene(inputs) / truth).iterdir():
            cv2.imwrite(str(path / folder / file.name), cv2.blur(read(file), (2, 2)))


def read(path: Path) -> cv2.typing.MatLike:
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    assert pixels is not None, path
    return pixels


@kept()
def pairs(inputs: Inputs, path: Path) -> None:
    """Third-size stereo scenes: one, Middlebury 2006's 21, or 210. Three are simulated, and then repeated."""
    count, made = inputs.pick(1, 21), path.with_name("stereo")
    for seed in range(inputs.seed, inputs.seed + min(count, 3)):
        inputs.run("simulate", "stereo", "-o", made, "--seed", seed, "--sizes", "third")
    for number in range(count):
        source = made / f"ThirdSize/Scene{inputs.seed + number % 3}"
        for name in ("disp1.png", "disp5.png", "dmin.txt", "Illum1/Exp2/view1.png", "Illum1/Exp2/view5.png"):
            link(source / name, path / f"ThirdSize/Scene{number}" / Path(name).name)


@kept()
def disparities(inputs: Inputs, path: Path) -> None:
    inputs.run("stereo", pairs(inputs), "-o", path, "--map-only", "--preset", "fast")


@kept()
def results(inputs: Inputs, path: Path) -> None:
    """The saved scores of 2, 5 or 50 methods on 2 or 22 scans, all from the small scan."""
    small = Inputs(inputs.root, "small", inputs.seed, inputs.binary)
    dataset, scans = path.with_name("scans"), range(1, inputs.unit.pick(2, 22) + 1)
    shutil.rmtree(dataset, ignore_errors=True)
    for scan in scans:
        link(table(small) / "Points/stl/stl001_total.ply", dataset / f"Points/stl/stl{scan:03}_total.ply")
        link(table(small) / "ObsMask/ObsMask1_10.mat", dataset / f"ObsMask/ObsMask{scan}_10.mat")
        link(table(small) / "ObsMask/Plane1.mat", dataset / f"ObsMask/Plane{scan}.mat")
        link(cloud(small), dataset / f"clouds/scan{scan}.ply")
    for method in range(inputs.pick(2, 5)):
        flags = ["--seed", method, "--name", f"Method {method}", "-o", path / f"{method}.json"]
        inputs.run("score", "dtu", dataset / "clouds", "--dataset", dataset, *flags)


@kept()
def rig(inputs: Inputs, path: Path) -> None:
    """A rig's photographs of a ball, from 12 positions of which two are scanned, with what `capture` makes of them."""
    size = RIG_SIZES[inputs.size]
    inputs.run("simulate", "rig", "-o", path, "--seed", inputs.seed, "--size", size, "--scans", 2)
    boards = path / "board/left", path / "board/right"
    inputs.run("capture", "calibrate", *boards, "--corners", "10x7", "--square", 20, "-o", path)
    inputs.run("capture", "scan", path / "scans", "--rig", path, "--projector", size, "-o", path / "clouds")


@kept(".zip")
def archive(inputs: Inputs, path: Path) -> None:
    """DTU's Rectified.zip, with one scan or ten."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as file:
        for scan in range(1, inputs.copies + 1):
            for image in sorted((table(inputs.unit) / "Rectified/scan1").iterdir()):
                file.write(image, f"Rectified/scan{scan}/{image.name}")
