"""From a simulated rig's photographs to a score, and Gray code beside OpenCV's."""

import json
import shutil

import cv2
import numpy as np
import open3d
import plyfile
import pytest
import scipy.io
from scipy.spatial import cKDTree

SIZE = (480, 360)
PROJECTOR = ("--projector", "480x360")


def points_of(path):
    vertices = plyfile.PlyData.read(path)["vertex"]
    return np.column_stack([vertices[axis] for axis in "xyz"]).astype(float)


def captured(mvskit, root, *options):
    """Simulates a rig, calibrates it from its board and scans. Only the photographs are used."""
    mvskit("simulate", "rig", "-o", root, "--size", "480x360", *options)
    boards = root / "board/left", root / "board/right"
    mvskit("capture", "calibrate", *boards, "--corners", "10x7", "--square", 20, "-o", root / "set")
    return mvskit("capture", "scan", root / "scans", "--rig", root / "set/rig.json", *PROJECTOR, "-o", root / "clouds")


@pytest.fixture(scope="module")
def tabletop(mvskit, tmp_path_factory):
    root = tmp_path_factory.mktemp("rig")
    captured(mvskit, root, "--subject", "tabletop", "--views", 9, "--scans", 2)
    return root


@pytest.fixture
def position(tabletop, tmp_path):
    """A copy of one position's photographs."""
    return shutil.copytree(tabletop / "scans/003", tmp_path / "003")


@pytest.mark.parametrize("seed", [1, 2])
def test_a_ball_is_measured_to_dtu_s_accuracy_from_photographs_alone(mvskit, tmp_path, seed):
    captured(mvskit, tmp_path, "--seed", seed, "--scans", 2)
    ball = json.loads((tmp_path / "truth.json").read_text())["ball"]
    fit = mvskit("capture", "sphere", tmp_path / "clouds")
    assert fit["deviation_with_outliers_mm"] < 0.14 and fit["centre_deviation_mm"] < 0.17
    assert fit["radius_mm"] == pytest.approx(ball["radius_mm"], abs=0.1)
    for scan in fit["scans"]:
        points = points_of(scan["cloud"])
        errors = np.linalg.norm(points[points[:, 2] > 2] - scan["centre_mm"], axis=1) - scan["radius_mm"]
        assert errors.std() == pytest.approx(scan["deviation_with_outliers_mm"], rel=0.05)
        assert scan["inliers"] > 10_000 and np.linalg.norm(np.subtract(scan["centre_mm"], ball["centre_mm"])) < 0.3


@pytest.mark.parametrize("size", [(1920, 1080), (64, 33)])
def test_the_patterns_are_opencv_s(mvskit, tmp_path, size):
    files = mvskit("capture", "patterns", "--size", "{}x{}".format(*size), "-o", tmp_path)["files"]
    _, expected = cv2.structured_light.GrayCodePattern.create(*size).generate()
    for file, pattern in zip(files, [*expected, 255, 0], strict=True):
        image = cv2.imread(file, cv2.IMREAD_UNCHANGED)
        assert image.shape == size[::-1] and (image == pattern).all()


def test_patterns_never_replace_photographs(mvskit_fails, position):
    before = (position / "left/00.png").read_bytes()
    assert "00.png" in mvskit_fails("capture", "patterns", "--size", "480x360", "-o", position / "left").stderr
    assert (position / "left/00.png").read_bytes() == before


def test_decoding_agrees_with_opencv(mvskit, position, tmp_path):
    report = mvskit("capture", "decode", position / "left", *PROJECTOR, "-o", tmp_path)
    ours = np.dstack([cv2.imread(report[key], cv2.IMREAD_UNCHANGED) for key in ("columns", "rows")])
    *stripes, white, black = (cv2.imread(str(file), 0) for file in sorted((position / "left").iterdir()))
    gray_code = cv2.structured_light.GrayCodePattern.create(*SIZE)
    lit = np.argwhere(white.astype(int) - black > 40)[::10]
    found = [(y, x, *gray_code.getProjPixel(stripes, int(x), int(y))) for y, x in lit]
    pairs = np.array([(ours[y, x], theirs) for y, x, failed, theirs in found if not failed])
    is_ours = np.isfinite(pairs[:, 0, 0])
    assert len(pairs) > 5000 and is_ours.mean() > 0.98
    assert (np.round(pairs[is_ours, 0]) == pairs[is_ours, 1]).all(axis=1).mean() > 0.97
    # OpenCV drops the pixels on a stripe's edge.
    assert np.mean([np.isfinite(ours[y, x, 0]) for y, x, failed, _ in found if failed]) > 0.8
    assert np.isnan(ours[white.astype(int) - black < 10]).all()


def renumber(folder):
    for number, file in enumerate(sorted(folder.iterdir())):
        file.rename(folder / f"shot{number}.png")


def swap(one, other):
    spare = one.rename(one.with_suffix(".spare"))
    other.rename(one)
    spare.rename(other)


FAULTS = {
    "it lacks 13.png (the inverse of bit 2 of the columns)": lambda at: (at / "13.png").unlink(),
    "shot7.png is not the inverse of shot6.png": lambda at: ((at / "07.png").unlink(), renumber(at)),
    "the black image is missing after 36.png": lambda at: (at / "37.png").unlink(),
    "09.png shows the same as 08.png": lambda at: shutil.copy(at / "08.png", at / "09.png"),
    "the stripes of 26.png and 27.png": lambda at: swap(at / "26.png", at / "27.png"),
    "36.png is not the white image; the brightest is 37.png": lambda at: swap(at / "36.png", at / "37.png"),
    "20.png is 48x36": lambda at: cv2.imwrite(str(at / "20.png"), np.zeros((36, 48), np.uint8)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_sequence_is_named(mvskit_fails, tabletop, position, tmp_path, message):
    FAULTS[message](position / "right")
    rig = tabletop / "set/rig.json"
    said = mvskit_fails("capture", "scan", position, "--rig", rig, *PROJECTOR, "-o", tmp_path / "out").stderr
    assert message in said and "right" in said and not (tmp_path / "out").exists()


def test_swapped_cameras_and_a_stale_calibration_are_named(mvskit_fails, tabletop, position, tmp_path):
    rig, scan = json.loads((tabletop / "set/rig.json").read_text()), ("capture", "scan", position, *PROJECTOR)
    for shift_px, status, message in [(0.6, 0, "poor or stale"), (2, 1, "calibration is stale")]:
        rig["left"]["centre_px"][1] += shift_px
        (tmp_path / "stale.json").write_text(json.dumps(rig))
        assert message in mvskit_fails(*scan, "--rig", tmp_path / "stale.json", "-o", tmp_path, status=status).stderr
    swap(position / "left", position / "right")
    assert "swapped" in mvskit_fails(*scan, "--rig", tabletop / "set/rig.json", "-o", tmp_path).stderr


def test_the_captured_benchmark_is_read_by_scipy_and_scores_a_reconstruction(mvskit, mvskit_fails, tabletop):
    dataset, reference = tabletop / "set", ("capture", "reference", tabletop / "clouds", "--scan", 7)
    report = mvskit(*reference, "-o", dataset)
    assert "--replace" in mvskit_fails(*reference, "-o", dataset).stderr

    points = points_of(dataset / "Points/stl/stl007_total.ply")
    assert len(points) == report["points"] and not cKDTree(points).query_pairs(0.2)
    plane = scipy.io.loadmat(dataset / "ObsMask/Plane7.mat")["P"].ravel()
    assert plane[:3] == pytest.approx([0, 0, 1], abs=4e-3) and plane[3] == pytest.approx(-2, abs=0.4)
    mask = scipy.io.loadmat(dataset / "ObsMask/ObsMask7_10.mat")

    def observed(places):
        return mask["ObsMask"][tuple(np.round((places - mask["BB"][0]) / mask["Res"]).astype(int).T)]

    for cloud in report["clouds"]:
        scanned = points_of(cloud["cloud"])
        rays = scanned - cloud["scanner_mm"]
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        assert all(observed(scanned + behind * rays).mean() > 0.9999 for behind in (-9, 0, 9.9))
    assert not observed(points * [1, 1, 0] - [0, 0, 12])[np.abs(points[:, :2] - [90, 45]).max(axis=1) < 100].any()
    truth = open3d.t.geometry.RaycastingScene()
    truth.add_triangles(open3d.t.io.read_triangle_mesh(str(tabletop / "truth.ply")))
    errors = truth.compute_distance(points[points[:, 2] > 2].astype(np.float32)).numpy()
    assert np.median(errors) < 0.12 and np.percentile(errors, 99) < 1

    rig, dark = dataset / "rig.json", tabletop / "dark/right"
    mvskit("capture", "undistort", tabletop / "photos", "--rig", rig, "--dark", dark, "-o", dataset, "--scan", 7)
    mvskit("reconstruct", dataset, "--scan", 7, "--preset", "fast", "-o", tabletop / "result")
    score = mvskit("score", "dtu", tabletop / "result/cloud.ply", "--dataset", dataset, "--scan", 7)["mean"]
    assert score["accuracy"] < 1.2 and score["completeness"] < 0.8


def test_an_edited_cloud_takes_its_scanner_from_the_rig(mvskit, mvskit_fails, tabletop, tmp_path):
    original = plyfile.PlyData.read(tabletop / "clouds/003.ply")
    assert [field.name for field in original["vertex"].properties][3:] == ["nx", "ny", "nz", "red", "green", "blue"]
    plyfile.PlyData(original.elements).write(tmp_path / "cropped_003.ply")
    reference = "capture", "reference", tmp_path / "cropped_003.ply", "-o", tmp_path, "--plane", "0,0,1,-5"
    assert "--rig" in mvskit_fails(*reference).stderr
    report = mvskit(*reference, "--rig", tabletop / "set/rig.json", "--crop", "0,0,-5,100,100,50")
    assert report["clouds"][0]["scanner_mm"] == pytest.approx([float(x) for x in original.comments[0].split()[1:]])
    assert report["plane"] == [0, 0, 1, -5] and points_of(report["files"]["points"]).max() < 100


def test_a_scan_that_was_given_another_position_is_named(mvskit, mvskit_fails, tabletop, position, tmp_path):
    reference = "capture", "reference", "-o", tmp_path, "--replace", "--voxel", 4, tabletop / "clouds/007.ply"
    assert "warning" not in mvskit_fails(*reference, tabletop / "clouds/003.ply", status=0).stderr
    rig, wrong = tabletop / "set/rig.json", tmp_path / "wrong.ply"
    mvskit("capture", "scan", position, "--positions", 4, "--rig", rig, *PROJECTOR, "-o", wrong)
    assert "wrong.ply typically lies" in mvskit_fails(*reference, wrong, status=0).stderr


def test_no_scan_gets_a_guessed_position_or_joins_another_scene(mvskit_fails, tabletop, position, tmp_path):
    def error(scans, output):
        return mvskit_fails("capture", "scan", scans, "--rig", tabletop / "set", *PROJECTOR, "-o", output).stderr

    (tmp_path / "mesh.ply").write_text("mine")
    assert "is no scan" in error(position, tmp_path / "mesh.ply")
    assert "mesh.ply: it is not from these scans" in error(tabletop / "scans", tmp_path)
    position.rename(tmp_path / "003_take2")
    assert "003_take2: its name does not say" in error(tmp_path, tmp_path / "clouds")
