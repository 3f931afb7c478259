"""The simulated layouts, read with NumPy, SciPy and OpenCV alone."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest
from conftest import ROOT
from plyfile import PlyData
from scipy.io import loadmat, whosmat
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree

TINY = ["--views", 2, "--size", "80x60", "--lights", 3, "--spacing", 3]


def run(*arguments, **environment):
    binary = Path(os.environ.get("MVSKIT_BIN", ROOT / "target/release/mvskit")).resolve()
    return subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, env=os.environ | environment)


def read(path):
    if path.suffix == ".exr":
        return OpenEXR.File(str(path)).channels()["Y"].pixels.astype(float)
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED).astype(float)


def lift(projection, depth):
    """The rows, columns and world points of the pixels that have a depth."""
    y, x = np.nonzero(np.isfinite(depth) & (depth > 0))
    return y, x, np.linalg.solve(projection[:, :3], np.c_[x, y, np.ones(len(x))].T * depth[y, x] - projection[:, 3:]).T


def assert_views_agree(first, second, tolerance):
    """Each view is (projection, depth, image). Depths must reproject, and colours match best with no shift."""
    y, x, points = lift(first[0], first[1])
    u, v, z = second[0] @ np.c_[points, np.ones(len(points))].T
    at = np.array([v / z, u / z])
    inside = (z > 0) & (at.min(0) > 1) & (at[0] < second[1].shape[0] - 2) & (at[1] < second[1].shape[1] - 2)
    inverse = np.divide(1, second[1], out=np.zeros_like(second[1]), where=second[1] > 0)
    agrees = inside & (np.abs(map_coordinates(inverse, at, order=1) * z - 1) < tolerance)
    assert agrees.sum() > 0.75 * inside.sum() > 0.3 * len(z)

    def difference(shift):
        there = map_coordinates(second[2].mean(2), at[:, agrees] + np.array(shift)[:, None], order=3)
        return np.abs(there - first[2].mean(2)[y, x][agrees]).mean()

    assert difference((0, 0)) < min(4, *map(difference, [(0.3, 0), (-0.3, 0), (0, 0.3), (0, -0.3)]))


@pytest.fixture(scope="module")
def table(mvskit, tmp_path_factory):
    root = tmp_path_factory.mktemp("table")
    mvskit("simulate", "tabletop", "-o", root, "--views", 5, "--size", "400x300", "--spacing", 0.6, "--depths")
    return root


def table_view(root, position):
    return (
        np.loadtxt(root / f"Calibration/cal18/pos_{position:03}.txt"),
        read(root / f"Depths/scan1/{position - 1:08}.pfm"),
        read(root / f"Rectified/scan1/rect_{position:03}_3_r5000.png"),
    )


def test_tabletop_views_agree(mvskit, table):
    assert len(list(table.glob("Rectified/scan1/rect_024_[0-6]_r5000.png"))) == 7
    assert_views_agree(table_view(table, 24), table_view(table, 25), 2e-4)
    mvskit("check", table / "Rectified/scan1")


def test_tabletop_reference_lies_on_the_depths_and_in_the_mask(mvskit, table):
    vertex = PlyData.read(table / "Points/stl/stl001_total.ply")["vertex"]
    tree = cKDTree(np.c_[vertex["x"], vertex["y"], vertex["z"]])
    points = lift(*table_view(table, 24)[:2])[2]
    assert np.quantile(tree.query(points)[0], 0.95) < 0.7
    assert not tree.query_pairs(0.599)

    path = table / "ObsMask/ObsMask1_10.mat"
    assert [(name, kind) for name, _, kind in whosmat(path)] == [
        ("ObsMask", "logical"),
        ("BB", "double"),
        ("Res", "double"),
    ]
    mask = loadmat(path)
    assert mask["ObsMask"][tuple(np.floor((tree.data - mask["BB"][0]) / mask["Res"] + 0.5).astype(int).T)].all()
    assert 0.1 < mask["ObsMask"].mean() < 0.9
    assert loadmat(table / "ObsMask/Plane1.mat")["P"].tolist() == [[0], [0], [1], [-2]]
    assert (
        mvskit("score", "dtu", table / "Points/stl/stl001_total.ply", "--dataset", table, "--scan", 1)["mean"][
            "overall"
        ]
        == 0
    )


def test_street(mvskit, tmp_path):
    mvskit("simulate", "street", "-o", tmp_path, "--frames", 4, "--size", "480x270")
    assert json.loads((tmp_path / "num_images.json").read_text()) == [4]

    def view(frame):
        pose = json.loads((tmp_path / f"0000/poses/{frame:04}.json").read_text())
        extrinsic = np.array(pose["extrinsic"])
        assert np.linalg.det(extrinsic) == pytest.approx(-1)
        depth = read(tmp_path / f"0000/depths/{frame:04}.exr")
        assert (depth > 0).all() and 0.01 < np.isinf(depth).mean() < 0.5
        assert OpenEXR.File(str(tmp_path / "0000/depths/0000.exr")).channels()["Y"].pixels.dtype == np.float16
        intrinsics = np.array([[pose["f_x"], 0, pose["c_x"]], [0, pose["f_y"], pose["c_y"]], [0, 0, 1]])
        return intrinsics @ extrinsic[:3], depth, read(tmp_path / f"0000/images/{frame:04}.png")

    assert_views_agree(view(1), view(0), 3e-3)
    mvskit("check", tmp_path / "0000")


def test_stereo(mvskit, tmp_path):
    mvskit("simulate", "stereo", "-o", tmp_path, "--sizes", "third")
    scene = tmp_path / "ThirdSize/Scene0"
    assert len(list(scene.glob("Illum[123]/Exp[012]/view[0-6].png"))) == 63
    dmin = np.loadtxt(scene / "dmin.txt")

    def view(number):
        baselines = (number - 1) / 4
        intrinsics = np.array([[3740 / 3, 0, baselines * dmin / 3], [0, 3740 / 3, 0], [0, 0, 1]])
        depth = 3740 * 160 / (read(scene / f"disp{number}.png") + dmin)
        return (
            intrinsics @ np.c_[np.eye(3), [-160 * baselines, 0, 0]],
            depth,
            read(scene / f"Illum1/Exp2/view{number}.png"),
        )

    assert_views_agree(view(1), view(5), 3e-3)
    short, long = (np.median(read(scene / f"Illum2/Exp{index}/view3.png")) for index in (1, 2))
    times = [np.loadtxt(scene / f"Illum2/Exp{index}/exposure_ms.txt") for index in (1, 2)]
    assert (long / short) ** 2 == pytest.approx(times[1] / times[0], rel=0.1)
    mvskit("check", scene)


def test_every_instruction_set_writes_the_same_bytes(tmp_path):
    def files(level):
        assert run("simulate", "tabletop", "-o", tmp_path / level, *TINY, MVSKIT_SIMD=level).returncode == 0
        return [path.read_bytes() for path in sorted((tmp_path / level).rglob("*.*"))]

    assert files("baseline") == files("avx2") == files("best")


def test_a_new_run_replaces_its_own_files_and_no_others(mvskit, tmp_path):
    mvskit("simulate", "tabletop", "-o", tmp_path, *TINY[2:], "--views", 4)
    mvskit("simulate", "tabletop", "-o", tmp_path, *TINY, "--scan", 2)
    mvskit("simulate", "tabletop", "-o", tmp_path, *TINY[2:], "--views", 1)
    assert [len(list(tmp_path.glob(f"{folder}/*"))) for folder in ("Rectified/scan1", "Calibration/cal18")] == [1, 2]
    assert "another size" in run("simulate", "tabletop", "-o", tmp_path, "--scan", 3).stderr

    real = tmp_path / "real/Calibration/cal18/pos_024.txt"
    real.parent.mkdir(parents=True)
    real.write_text("calibrated")
    refused = run("simulate", "tabletop", "-o", tmp_path / "real", *TINY)
    assert refused.returncode == 1 and "pos_024.txt" in refused.stderr and real.read_text() == "calibrated"


@pytest.mark.parametrize(
    "flag", ["--views=0", "--positions=50", "--lights=7", "--texture=nan", "--spacing=0", "--size=99999x9"]
)
def test_bad_options_are_refused_before_any_work(tmp_path, flag):
    assert run("simulate", "tabletop", "-o", tmp_path, flag).returncode == 2
    assert not list(tmp_path.iterdir())
