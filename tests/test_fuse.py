"""`fuse` against a plain NumPy version of each named rule."""

import cv2
import numpy as np
import plain_fusion
import pytest
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree
from wall_scene import HEIGHT, WIDTH, read_points, write_map, write_wall


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Maps with holes, outliers and enough noise to straddle every threshold."""
    folder, rng = tmp_path_factory.mktemp("noisy"), np.random.default_rng(1)
    for index, depth in enumerate(write_wall(folder / "scene", 7)):
        noise = rng.normal(size=depth.shape) * np.geomspace(0.1, 8, depth.shape[1])
        depth = np.where(rng.random(depth.shape) < 0.03, rng.choice([0, 300, 650], depth.shape), depth + noise)
        normal = rng.normal([-1, 0, 0], 0.25, (*depth.shape, 3))
        write_map(folder / "maps/depth_est", index, depth)
        write_map(folder / "maps/confidence", index, rng.random(depth.shape) ** 0.1)
        write_map(folder / "maps/normal", index, normal / np.linalg.norm(normal, axis=2, keepdims=True))
    return folder


@pytest.mark.parametrize("rule", plain_fusion.RULES)
def test_named_rules_keep_the_same_pixels(mvskit, noisy, tmp_path, rule):
    report = mvskit("fuse", noisy / "scene", "--depths", noisy / "maps", "--rule", rule, "-o", tmp_path / "c.ply")
    ours, theirs = read_points(tmp_path / "c.ply"), plain_fusion.fuse(noisy / "scene", noisy / "maps", rule)
    assert 10_000 < len(theirs) < 0.8 * sum(report["pixels"].values())
    for one, other in [(ours, theirs), (theirs, ours)]:
        assert (cKDTree(other).query(one)[0] > 0.01).mean() < 0.002


def test_flags_turn_one_rule_into_another(mvskit, noisy, tmp_path):
    arguments = ["fuse", noisy / "scene", "--depths", noisy / "maps/depth_est", "-o"]
    mvskit(*arguments, tmp_path / "a.ply", "--rule", "casmvsnet")
    mvskit(*arguments, tmp_path / "b.ply", "--rule", "mvsnet", "--min-confidence", 0.9, "--min-views", 5)
    assert (tmp_path / "a.ply").read_bytes() == (tmp_path / "b.ply").read_bytes()


def test_bad_requests_name_the_cause_and_write_nothing(mvskit_fails, noisy, tmp_path):
    arguments = ["fuse", noisy / "scene", "-o", tmp_path / "c.ply", "--depths"]
    assert "low confidence" in mvskit_fails(*arguments, noisy / "maps", "--min-confidence", 2).stderr
    assert "no --max-disparity" in mvskit_fails(*arguments, noisy / "maps", "--max-disparity", 1, status=2).stderr
    assert "depth_est/00000000.pfm" in mvskit_fails(*arguments, noisy / "scene").stderr
    assert not list(tmp_path.iterdir())


def test_a_real_network_output_folder_fuses_as_it_is(mvskit, data_dir, tmp_path):
    folder = data_dir / "dtu/mvsnet-output/scan001"
    report = mvskit("fuse", folder, "--depths", folder, "--rule", "mvsnet", "--min-views", 2, "-o", tmp_path / "c.ply")
    assert report["points"] > 0.2 * sum(report["pixels"].values())


@pytest.mark.parametrize("grid", ["mvsnet", "mvsnet-resized", "frame"])
def test_the_grid_of_smaller_maps_is_told_from_their_agreement(mvskit, tmp_path, grid):
    size = (WIDTH // 2, 64)
    x, y = np.meshgrid(*map(np.arange, size))
    pixels = {
        "mvsnet": (2 * x, 2 * y),
        "mvsnet-resized": (2 * x, y * HEIGHT / 64),
        "frame": (2 * x + 0.5, (y + 0.5) * HEIGHT / 64 - 0.5),
    }[grid]
    for index, depth in enumerate(write_wall(tmp_path / "scene", 7)):
        write_map(tmp_path / "maps", index, map_coordinates(depth, pixels[::-1], order=1, mode="nearest"))
    report = mvskit("fuse", tmp_path / "scene", "--depths", tmp_path / "maps", "-o", tmp_path / "cloud.ply")
    assert report["grid"] == grid and np.median(np.abs(read_points(tmp_path / "cloud.ply")[:, 2])) < 0.001


def test_more_agreeing_views_than_there_are_is_refused(mvskit_fails, tmp_path):
    for index, depth in enumerate(write_wall(tmp_path / "scene", 3)):
        write_map(tmp_path / "maps", index, depth)
    command = ["fuse", tmp_path / "scene", "--depths", tmp_path / "maps", "-o", tmp_path / "cloud.ply"]
    for flags in (["--min-views", 3], ["--rule", "mvsnet"]):
        assert "only 2 others" in mvskit_fails(*command, *flags).stderr


def test_our_maps_give_the_same_cloud_once_copied_elsewhere(mvskit, tmp_path):
    write_wall(tmp_path / "scene", 4)
    mvskit("reconstruct", tmp_path / "scene", "-o", tmp_path / "out", "--scale", 0.5)
    (tmp_path / "out/reconstruct.json").unlink()
    mvskit("fuse", tmp_path / "scene", "--depths", tmp_path / "out", "-o", tmp_path / "again.ply")
    np.testing.assert_allclose(read_points(tmp_path / "again.ply"), read_points(tmp_path / "out/cloud.ply"), atol=1e-3)


def test_a_view_or_a_test_is_left_out_only_when_asked(mvskit, mvskit_fails, tmp_path):
    for index, depth in enumerate(write_wall(tmp_path / "scene", 6)):
        if index != 3:
            write_map(tmp_path / "maps", index, depth)
    command = ["fuse", tmp_path / "scene", "--depths", tmp_path / "maps", "-o", tmp_path / "cloud.ply"]
    message = mvskit_fails(*command).stderr
    assert "00000003.pfm" in message and "--views 0-2,4-5" in message
    command += ["--views", "0-2,4-5"]
    for rule, flag in [("mvsnet", "--min-confidence 0"), ("gipuma", "--max-normal-angle 180")]:
        assert flag in mvskit_fails(*command, "--rule", rule).stderr
        assert mvskit(*command, "--rule", rule, *flag.split())["views"] == 5
    assert mvskit(*command)["views"] == 5
    write_map(tmp_path / "maps/confidence", 0, np.ones_like(depth))
    assert "4 of the 5 views have no confidence map" in mvskit_fails(*command).stderr


@pytest.mark.parametrize(
    "spoil, cause",
    [(np.s_[::-1], "upside down"), (np.s_[8:-8, 8:-8], "as crops"), (np.s_[:-16, :-16], "as crops")],
)
def test_cropped_and_flipped_maps_are_refused(mvskit, mvskit_fails, tmp_path, spoil, cause):
    mvskit("simulate", "tabletop", "-o", tmp_path, *"--views 5 --size 320x240 --lights 3 --spacing 4 --depths".split())
    for path in (tmp_path / "Depths/scan1").glob("*.pfm"):
        write_map(tmp_path / "maps/scan1", int(path.stem), cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[spoil])
    command = ["fuse", tmp_path, "-o", tmp_path / "cloud.ply", "--depths"]
    assert cause in mvskit_fails(*command, tmp_path / "maps").stderr
    assert mvskit(*command, tmp_path / "Depths")["points"] > 50_000
    scoring = ["score", "depth", tmp_path / "maps", "--reference", tmp_path, "--depth-scale", 1000, "--align", "median"]
    assert ("upside down" if cause == "upside down" else "--resize") in mvskit_fails(*scoring).stderr
