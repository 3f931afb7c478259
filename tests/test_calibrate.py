"""Calibrating, cleaning and undistorting a simulated rig, against its truth and against OpenCV."""

import json
import shutil

import cv2
import numpy as np
import pytest

BOARD = ["--corners", "10x7", "--square", 20]
POINTS = np.array([[x, y, 0] for y in range(7) for x in range(10)], np.float32) * 20


@pytest.fixture(scope="module")
def rig(mvskit, tmp_path_factory):
    rig = tmp_path_factory.mktemp("rig")
    mvskit("simulate", "rig", "-o", rig, "--subject", "tabletop", "--views", 12, "--scans", 1, "--seed", 5)
    return rig


@pytest.fixture(scope="module")
def calibrated(mvskit, rig, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    return data, mvskit("capture", "calibrate", rig / "board/left", rig / "board/right", *BOARD, "-o", data)


def matrix(camera):
    (fx, fy), (cx, cy) = camera["focal_px"], camera["centre_px"]
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def centres(path):
    positions = json.loads(path.read_text())["positions"]
    return {position["number"]: np.linalg.inv(position["right_from_world"])[:3, 3] for position in positions}


def true_centres(rig):
    poses = json.loads((rig / "truth.json").read_text())["right"]["cam_from_world"]
    return dict(enumerate(np.linalg.inv(poses)[:, :3, 3], 1))


def renamed(source, target, name):
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        shutil.copy(path, target / (name(int(path.stem)) if path.stem.isdigit() else path.name))
    return target


def test_the_cameras_and_positions_are_the_simulators(rig, calibrated):
    data, report = calibrated
    truth = json.loads((rig / "truth.json").read_text())
    assert report["reprojection_px"] < 0.1
    for camera in report["cameras"]:
        assert camera["focal_px"] == pytest.approx(np.diag(truth[camera["camera"]]["k"])[:2], rel=1e-3)
    for number, centre in true_centres(rig).items():
        projection = np.loadtxt(data / f"Calibration/cal18/pos_{number:03}.txt")
        assert np.linalg.norm(-np.linalg.solve(projection[:, :3], projection[:, 3]) - centre) < 0.5


def test_the_lenses_hold_out_to_the_corners_or_a_warning_says_that_they_may_not(
    mvskit_fails, rig, calibrated, tmp_path
):
    truth = json.loads((rig / "truth.json").read_text())
    rays = np.array([[x, y, 1] for x in (-0.28, 0, 0.28) for y in (-0.21, 0, 0.21)])
    for camera in calibrated[1]["cameras"]:
        true = truth[camera["camera"]]
        found, expected = (
            cv2.projectPoints(rays, np.zeros(3), np.zeros(3), np.array(k), np.array(lens))[0][:, 0]
            for k, lens in [(matrix(camera), camera["distortion"]), (true["k"], true["distortion"])]
        )
        # A shift of the principal point is made up for by the poses.
        assert camera["reach"] > 0.75 and np.abs(found - found[4] - expected + expected[4]).max() < 0.3
    command = ["capture", "calibrate", rig / "board/left/0*.png", *BOARD, "-o", tmp_path]
    assert "held in each corner" in mvskit_fails(*command, status=0).stderr


def test_opencv_finds_the_same_pair(rig, calibrated):
    def corners(path):
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        is_found, points = cv2.findChessboardCorners(grey, (10, 7))
        assert is_found, path
        return cv2.cornerSubPix(grey, points, (5, 5), (-1, -1), (cv2.TERM_CRITERIA_COUNT, 30, 0))

    seen = [[corners(path) for path in sorted((rig / "board" / side).iterdir())] for side in ("left", "right")]
    boards, size, flags = [POINTS] * 16, (640, 480), cv2.CALIB_FIX_K3
    left, right = (cv2.calibrateCamera(boards, points, size, None, None, flags=flags)[1:3] for points in seen)
    error, left_k, _, right_k, _, rotation, shift, *_ = cv2.stereoCalibrate(
        boards, *seen, *left, *right, size, flags=flags | cv2.CALIB_USE_INTRINSIC_GUESS
    )
    report = calibrated[1]
    assert report["reprojection_px"] < error
    for camera, k in zip(report["cameras"], (left_k, right_k), strict=True):
        assert matrix(camera) == pytest.approx(k, abs=4)
    pose = np.array(report["pair"]["right_from_left"])
    assert pose[:3, :3] == pytest.approx(rotation, abs=0.005) and pose[:3, 3] == pytest.approx(shift.ravel(), abs=1.5)


def test_cleaned_and_rectified_scans_open_and_match_opencvs_undistortion(mvskit, rig, calibrated):
    data, report = calibrated
    sensor = mvskit("capture", "clean", rig / "photos", "--dark", rig / "dark/right", "--scan", 7, "-o", data)["sensor"]
    # Of 307,200 pixels, 0.015% are stuck at each end.
    assert 25 < sensor["hot_pixels"] < 70 and 25 < sensor["dead_pixels"] < 70 and 2.8 < sensor["dark_level"] < 3.3
    mvskit("capture", "undistort", data / "Cleaned/scan7", "--rig", data / "rig.json", "--scan", 7, "-o", data)
    mvskit("capture", "undistort", rig / "photos", "--rig", data, "--dark", rig / "dark/right", "-o", data / "at_once")
    rectified = data / "Rectified/scan7/rect_005_3_r5000.png"
    assert rectified.read_bytes() == (data / "at_once/005_3.png").read_bytes()
    right = report["cameras"][1]
    cleaned = cv2.imread(str(data / "Cleaned/scan7/clean_005_3_r5000.png"))
    gaps = cv2.absdiff(cv2.undistort(cleaned, matrix(right), np.array(right["distortion"])), cv2.imread(str(rectified)))
    assert gaps.mean() < 0.1 and gaps.max() <= 4
    for kind in ("Cleaned", "Rectified"):
        mvskit("check", data / kind / "scan7")


def test_gaps_and_missed_boards_shift_no_number(mvskit_fails, rig, tmp_path):
    left = renamed(rig / "board/left", tmp_path / "a", lambda number: f"IMG_{number:04}.PNG")
    right = renamed(rig / "board/right", tmp_path / "b", lambda number: f"pos{number}.png")
    command = ["capture", "calibrate", left, right, *BOARD, "-o", tmp_path, "--overlays"]
    mvskit_fails(*command, status=0)
    for path in (left / "IMG_0002.PNG", right / "pos4.png", left / "IMG_0006.PNG"):
        path.unlink()
    shutil.copy(rig / "photos/006_3.png", right / "pos6.png")
    warnings = mvskit_fails(*command, status=0).stderr
    assert "pos6.png: no board of 10x7 is found" in warnings and "IMG_0004.PNG" in warnings
    found, truth = centres(tmp_path / "rig.json"), true_centres(rig)
    assert set(found) == set(truth) - {6} and not (tmp_path / "Calibration/cal18/pos_006.txt").exists()
    assert all(np.linalg.norm(centre - truth[number]) < 0.7 for number, centre in found.items())
    assert cv2.imread(str(tmp_path / "corners/right/pos6.png.jpg")).shape == (480, 640, 3)
    error = mvskit_fails("capture", "undistort", rig / "photos", "--rig", tmp_path, "--scan", 1, "-o", tmp_path).stderr
    assert "positions 6, but the rig has 1-5, 7-12" in error


def test_cameras_that_count_differently_are_not_paired_wrongly(mvskit, mvskit_fails, rig, calibrated, tmp_path):
    for offset in (1, 100):
        right = renamed(rig / "board/right", tmp_path / str(offset), lambda number, by=offset: f"{number + by}.png")
        command = ["capture", "calibrate", rig / "board/left", right, *BOARD, "-o", tmp_path]
        assert "--in-order" in mvskit_fails(*command).stderr
        assert mvskit(*command, "--in-order")["pair"] == calibrated[1]["pair"]


def test_bad_folders_are_named_with_the_fix(mvskit_fails, rig, tmp_path):
    def error(folder, *board):
        return mvskit_fails("capture", "calibrate", folder, *(board or BOARD), "-o", tmp_path / "out").stderr

    assert "Give --corners 10x7" in error(rig / "board/left", "--corners", "11x8", "--square", 20)
    assert "no board of 10x7 inner corners is found in 001_3.png" in error(rig / "photos")
    assert "in 2 of its photographs" in error(rig / "board/left/00[12].png")
    mixed = renamed(rig / "board/left", tmp_path / "mixed", lambda number: f"{number}.png")
    cv2.imwrite(str(mixed / "3.png"), np.zeros((640, 480), np.uint8))
    assert "3.png is 480x640, and the other 15 are 640x480" in error(mixed)
    assert not (tmp_path / "out").exists()
    (tmp_path / "out/Calibration/cal18").mkdir(parents=True)
    (tmp_path / "out/Calibration/cal18/pos_001.txt").write_text("real")
    assert "pos_001.txt: it is from another calibration" in error(rig / "board/left")
    clean = ["capture", "clean", rig / "photos", "--dark"]
    assert "are not dark" in mvskit_fails(*clean, rig / "board/left", "-o", tmp_path / "out").stderr
    assert "another folder" in mvskit_fails(*clean, rig / "dark/right", "-o", rig / "photos", status=2).stderr


def test_images_and_cameras_are_never_mixed_up_in_silence(mvskit, mvskit_fails, rig, calibrated, tmp_path):
    def undistort(images, *flags):
        return ["capture", "undistort", images, "--rig", calibrated[0], "--scan", 1, "-o", tmp_path, *flags]

    scan, some = tmp_path / "Rectified/scan1", rig / "photos/00[1-3]_3.png"
    mvskit(*undistort(rig / "photos"))
    assert "--replace" in mvskit_fails(*undistort(some)).stderr
    assert "3 positions and the rig 12" in mvskit_fails(*undistort(some, "--in-order")).stderr
    assert "right camera's dark" in mvskit_fails(*undistort(some, "--dark", rig / "dark/left")).stderr
    assert "no distortion left" in mvskit_fails(*undistort(scan)).stderr
    assert len(list(scan.iterdir())) == 12
    mvskit(*undistort(some, "--replace"))
    assert len(list(scan.iterdir())) == 3
    swapped = ["capture", "calibrate", rig / "board/right", rig / "board/left", *BOARD, "-o", tmp_path]
    assert "left camera's first" in mvskit_fails(*swapped).stderr
