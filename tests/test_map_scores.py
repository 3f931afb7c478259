"""`score disparity`, `score depth` and `score images` against NumPy, SciPy and scikit-image."""

import base64
import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import wall_scene
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "benches"))
from map_peers import (
    depth_errors,
    difference,
    disparity_errors,
    image_scores,
    middlebury_truth,
    read,
    write,
    write_camera,
)

TOLERANCE = 1e-6
K = np.array([[90.0, 0, 41], [0, 92, 29], [0, 0, 1]])
TEST_VIEWS = [1, 2, 9, 10, 11, 12, 14, 15, 23, 24, 26, 27, 29, 30, 31, 32, 33, 34, 35, 41, 42, 43, 45, 46, 47]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def make_scene(folder, count, random, size=(84, 60)):
    """An MVSNet scene of smooth random images. Gives them, and the poses."""
    images, poses = [], []
    for view in range(count):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_rotvec(random.normal(0, 0.04, 3)).as_matrix()
        pose[:3, 3] = random.normal(0, 30, 3)
        images.append(cv2.resize(random.integers(0, 256, (12, 16, 3), np.uint8), size))
        poses.append(pose)
        write(folder / f"images/{view:08}.png", images[-1])
        write_camera(folder / f"cams/{view:08}_cam.txt", K, pose)
    return images, poses


def spoil(values, random, *marks):
    values = values.astype(np.float32)
    for mark in marks:
        values[random.random(values.shape) < 0.03] = mark
    return values


@pytest.mark.parametrize("scene", ["ThirdSize/Midd1", "HalfSize/Aloe", "FullSize/Bowling2"])
def test_disparity_at_each_size(mvskit, data_dir, tmp_path, random, scene):
    truth, visible = middlebury_truth(data_dir / "middlebury2006" / scene)
    estimate = spoil(truth + random.laplace(0, 1, truth.shape), random, np.inf, np.nan, -1)
    write(tmp_path / f"{scene}.pfm", estimate)
    [found] = mvskit("score", "disparity", tmp_path, "--reference", data_dir / "middlebury2006")["scenes"]
    assert found["scene"] == scene
    assert difference(found["nonoccluded"], disparity_errors(estimate, truth, visible)) < TOLERANCE
    assert difference(found["all"], disparity_errors(estimate, truth, np.isfinite(truth))) < TOLERANCE


def test_half_size_disparity_with_the_2014_mask(mvskit, data_dir, tmp_path):
    scene = data_dir / "middlebury2014/trainingQ/Motorcycle"
    # OpenCV would apply the scale in this file's header.
    truth = np.frombuffer((scene / "disp0GT.pfm").read_bytes()[-741 * 497 * 4 :], "<f4").reshape(497, 741)[::-1]
    write(tmp_path / "half.pfm", truth[::2, ::2] / 2 + 0.1)
    enlarged = 2 * read(tmp_path / "half.pfm").repeat(2, 0).repeat(2, 1)[:497, :741]
    found = mvskit("score", "disparity", tmp_path / "half.pfm", "--reference", scene)["mean"]["nonoccluded"]
    assert difference(found, disparity_errors(enlarged, truth, read(scene / "mask0nocc.png") == 255)) < TOLERANCE


def aligned(estimate, truth, mode):
    both = (estimate > 0) & (truth > 0) & np.isfinite(estimate) & np.isfinite(truth)
    estimate, d, g = estimate.astype(float), estimate[both].astype(float), truth[both].astype(float)
    if mode == "inverse-affine":
        slope, shift = np.polyfit(1 / d, 1 / g, 1)
        with np.errstate(divide="ignore"):
            return np.where(estimate > 0, 1 / (slope / estimate + shift).clip(0), 0)
    return estimate * {None: 1, "median": np.median(g) / np.median(d), "least-squares": d @ g / (d @ d)}[mode]


@pytest.mark.parametrize("mode", [None, "median", "least-squares", "inverse-affine"])
def test_depth(mvskit, tmp_path, random, mode):
    make_scene(tmp_path / "scene", 3, random)
    (tmp_path / "out").mkdir()
    expected = []
    for view in range(3):
        depth = random.uniform(400, 900, (60, 84))
        truth = spoil(depth, random, 0, np.inf)
        estimate = spoil((depth + random.laplace(0, 12, depth.shape)) * (0.7 if mode else 1), random, 0, np.nan, np.inf)
        write(tmp_path / f"scene/depths/{view:08}.pfm", truth)
        np.save(tmp_path / f"out/{view:08}.png.output.npy", estimate)
        expected.append(depth_errors(aligned(estimate, truth, mode), truth))
    flags = ["--align", mode] if mode else []
    result = mvskit("score", "depth", tmp_path / "out", "--reference", tmp_path / "scene", *flags)
    assert result["protocol"]["align"] == (mode or "none")
    for found, figures in zip(result["scenes"][0]["views"], expected, strict=True):
        assert difference(found, figures) < TOLERANCE
        assert (found["fit"] is None) == (mode is None)
    pooled = [figures["disparity_error"] for figures in expected]
    mean = {
        "finite": {"abs_rel": np.mean([figures["finite"]["abs_rel"] for figures in expected])},
        "disparity_error": {
            "mean": np.average([one["mean"] for one in pooled], weights=[one["pixels"] for one in pooled])
        },
    }
    assert difference(result["mean"], mean) < TOLERANCE


def test_rephotography(mvskit, tmp_path, random):
    images, poses = make_scene(tmp_path / "scene", 6, random)
    (tmp_path / "scene/pair.txt").write_text("1\n0\n5 3 9 1 8 5 7 2 6 4 5\n")
    write(tmp_path / "scene/depths/00000000.pfm", np.full((60, 84), 500))
    inverse = spoil(random.uniform(1 / 900, 1 / 150, (60, 84)), random, 0, -1)
    write(tmp_path / "0.pfm", inverse)
    result = mvskit(
        "score", "depth", tmp_path / "0.pfm", "--reference", tmp_path / "scene", "--inverse", "--rephoto", 4
    )
    [found] = result["scenes"][0]["views"]
    assert found["neighbours"] == [3, 1, 5, 2]

    y, x = np.mgrid[6:54, 6:78]
    points = np.dstack([np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(K).T, inverse[y, x]])
    warped = []
    for other in found["neighbours"]:
        u, v, w = np.moveaxis(points @ (K @ (poses[other] @ np.linalg.inv(poses[0]))[:3]).T, 2, 0)
        channels = [
            map_coordinates(images[other][..., c] / 255, [v / w, u / w], order=1, cval=np.nan) for c in range(3)
        ]
        warped.append(np.dstack(channels))
    seen = np.isfinite(warped).all(axis=3).any(axis=0) & (inverse[y, x] >= 0)
    median = np.nanquantile(np.array(warped)[:, seen], 0.5, axis=0, method="lower")
    error = np.abs(median - images[0][y, x][seen] / 255).sum(axis=1)
    assert difference(found["rephotography_error"], {"pixels": error.size, "mean": error.mean()}) < TOLERANCE


@pytest.mark.parametrize("bits", [8, 16])
def test_pixelnerf(mvskit, tmp_path, random, bits):
    white, means = 2**bits - 1, []
    for scan in (8, 21):
        images, _ = make_scene(tmp_path / f"dtu/scan{scan}", 49, random)
        scores = []
        for view, image in enumerate(images):
            render = ((image / 255 + random.normal(0, scan / 300, image.shape)).clip(0, 1) * white).astype(
                f"uint{bits}"
            )
            write(tmp_path / f"out/scan{scan}/{view:06}.png", render)
            write(tmp_path / f"out/scan{scan}/{view:06}_depth_norm.png", image)
            if view in [*TEST_VIEWS, 40, 44, 48, 0, 8, 13]:
                scores.append(image_scores(render / white, image / 255))
        means.append({key: np.mean([score[key] for score in scores]) for key in ("psnr", "ssim")})
    result = mvskit(
        "score", "images", tmp_path / "out", "--reference", tmp_path / "dtu", "--protocol=pixelnerf", "--inputs=3"
    )
    for scene, mean in zip(result["scenes"], means, strict=True):
        assert len(scene["views"]) == 31
        assert difference(scene["mean"], mean) < TOLERANCE
    assert difference(result["mean"], {"psnr": (means[0]["psnr"] + means[1]["psnr"]) / 2}) < TOLERANCE


@pytest.mark.parametrize("digits", [8, 5])
def test_renders_numbered_by_place(mvskit, mvskit_fails, tmp_path, random, digits):
    images, _ = make_scene(tmp_path / "scene", 10, random)
    for view, file in enumerate(sorted((tmp_path / "scene/images").iterdir())):
        file.rename(file.with_stem(f"{view:0{digits}}"))
    for place, view in enumerate([0, 8]):
        write(tmp_path / f"gs/test/ours_30000/renders/{place:05}.png", images[view] ^ 1)
        write(tmp_path / f"gs/test/ours_30000/gt/{place:05}.png", images[view])
        write(tmp_path / f"named/{place:0{digits}}.png", images[place] ^ 1)

    def command(path, *flags):
        return "score", "images", tmp_path / path, "--reference", tmp_path / "scene", *flags

    def views(*arguments):
        [scene] = mvskit(*command(*arguments))["scenes"]
        assert scene["mean"]["psnr"] == pytest.approx(20 * np.log10(255))
        return [view["view"] for view in scene["views"]]

    second = "gs/test/ours_30000/renders/00001.png"
    assert views("gs", "--views", "0,8") == views("gs", "--views", "8,0") == [0, 8]
    assert views(second, "--views", "8") == [8]
    assert views("named") == [0, 1]
    for unclear in (["gs"], ["gs", "--views", "1"], [second]):
        assert "with --views" in mvskit_fails(*command(*unclear)).stderr
    assert "lacks views" in mvskit_fails(*command("named", "--views", "0,8")).stderr


def test_regnerf_with_masks(mvskit, tmp_path, random):
    images, _ = make_scene(tmp_path / "scan40", 49, random, size=(96, 64))
    expected = []
    for place, view in enumerate(TEST_VIEWS):
        stored_mask = np.where(cv2.resize(random.random((4, 6, 3)), (96, 64)) > 0.4, 255, 200).astype(np.uint8)
        truth, mask = (cv2.resize(full, (24, 16)) for full in (images[view] / 255, (stored_mask == 255) * 1.0))
        render = (truth + random.normal(0, 0.05, truth.shape)).astype(np.float32)
        write(tmp_path / f"masks/scan40/mask/{view:03}.png", stored_mask)
        # OpenCV writes a PFM's channels as red, green and blue.
        write(tmp_path / f"out/color_{place:03}.pfm", render)
        masked = image_scores(render * mask + 1 - mask, truth * mask + 1 - mask, data_range=2)
        masked["psnr"] = -10 * np.log10(np.mean((render - truth)[mask == 1] ** 2))
        expected.append({**image_scores(render.astype(float), truth, data_range=2), "masked": masked, "view": view})
    flags = ["--protocol", "regnerf", "--masks", tmp_path / "masks"]
    [scene] = mvskit("score", "images", tmp_path / "out", "--reference", tmp_path / "scan40", *flags)["scenes"]
    for found, figures in zip(scene["views"], expected, strict=True):
        assert difference(found, figures) < TOLERANCE


def test_saved_depth_scores_carry_pictures_of_their_errors(mvskit, tmp_path):
    for index, depth in enumerate(wall_scene.write_wall(tmp_path / "scene", 2)):
        wall_scene.write_map(tmp_path / "scene/depths", index, depth)
        wall_scene.write_map(tmp_path / "ours", index, depth * np.where(np.arange(depth.shape[1]) < 100, 1, 1.05))
    mvskit("score", "depth", tmp_path / "ours", "--reference", tmp_path / "scene", "-o", tmp_path / "ours.json")
    saved = json.loads((tmp_path / "ours.json").read_text())["scenes"][0]["views"][0]["error_image"]["png"]
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(saved), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
    assert picture[5, [5, -5]].tolist() == [[255, 255, 255], [225, 60, 40]]
    mvskit("compare", tmp_path / "ours.json", "--html", tmp_path / "page.html")
    assert saved[:60] in (tmp_path / "page.html").read_text()
