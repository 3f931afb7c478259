"""What `reconstruct` leaves in its folder, and what it takes from there."""

import shutil
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import BINARY
from wall_scene import read_points, write_map, write_wall


@pytest.fixture
def wall(tmp_path):
    write_wall(tmp_path / "scene", 4)
    return tmp_path / "scene"


def reused(report):
    return [view["id"] for view in report["views"] if view["reused"]]


@pytest.mark.parametrize("preset", ["accurate", "default", "complete", "fast"])
def test_each_preset_finds_the_wall(mvskit, tmp_path, preset):
    truth = write_wall(tmp_path / "scene", 4)
    mvskit("reconstruct", tmp_path / "scene", "-o", tmp_path / "out", "--preset", preset)
    depth = cv2.imread(str(tmp_path / "out/depth_est/00000000.pfm"), cv2.IMREAD_UNCHANGED)
    assert np.percentile(np.abs(depth - truth[0]), 90) < (0.6 if preset == "fast" else 0.5)
    points = read_points(tmp_path / "out/cloud.ply")
    assert len(points) > 80_000 and np.percentile(np.abs(points[:, 2]), 90) < 0.5


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_other_instruction_sets_find_the_wall(mvskit, wall, tmp_path, monkeypatch, level):
    monkeypatch.setenv("MVSKIT_SIMD", level)
    mvskit("reconstruct", wall, "-o", tmp_path / "out", "--device", "cpu")
    assert np.percentile(np.abs(read_points(tmp_path / "out/cloud.ply")[:, 2]), 90) < 0.3


def test_a_killed_run_resumes_to_the_same_bytes(mvskit, wall, tmp_path):
    mvskit("reconstruct", wall, "-o", tmp_path / "whole")
    process = subprocess.Popen([BINARY, "reconstruct", wall, "-o", tmp_path / "cut", "--threads", "1", "--quiet"])
    while process.poll() is None and not (tmp_path / "cut/depth_est/00000001.pfm").exists():
        time.sleep(0.005)
    process.kill()
    process.wait()
    assert 0 in reused(mvskit("reconstruct", wall, "-o", tmp_path / "cut"))
    assert (tmp_path / "cut/cloud.ply").read_bytes() == (tmp_path / "whole/cloud.ply").read_bytes()


def test_only_maps_of_the_same_inputs_and_settings_are_reused(mvskit, wall, tmp_path):
    def run(*flags):
        return reused(mvskit("reconstruct", wall, "-o", tmp_path / "out", *flags))

    assert (run(), run()) == ([], [0, 1, 2, 3])
    write_map(tmp_path / "out/depth_est", 2, np.ones((150, 262)))
    assert run() == [0, 1, 3]
    image = cv2.imread(str(wall / "images/00000003.png"))
    cv2.imwrite(str(wall / "images/00000003.png"), image // 2)
    assert run() == []
    camera = wall / "cams/00000001_cam.txt"
    camera.write_text(camera.read_text().replace("478", "479"))
    assert run() == []
    assert run("--preset", "fast") == []
    assert run("--preset", "fast", "--views", "0-2") == []
    assert not (tmp_path / "out/depth_est/00000003.pfm").exists()


def test_fuse_repeats_the_cloud_of_a_scaled_run(mvskit, wall, tmp_path):
    mvskit("reconstruct", wall, "-o", tmp_path / "out", "--scale", 0.5)
    mvskit("fuse", wall, "--depths", tmp_path / "out", "-o", tmp_path / "again.ply")
    assert np.array_equal(read_points(tmp_path / "again.ply"), read_points(tmp_path / "out/cloud.ply"))


def test_other_work_and_earlier_results_survive_mistakes(mvskit, mvskit_fails, wall, tmp_path):
    write_map(tmp_path / "network/depth_est", 0, np.ones((2, 2)))
    assert "would be overwritten" in mvskit_fails("reconstruct", wall, "-o", tmp_path / "network").stderr
    mvskit("reconstruct", wall, "-o", tmp_path / "out")
    cloud = (tmp_path / "out/cloud.ply").read_bytes()
    assert "two views" in mvskit_fails("reconstruct", wall, "-o", tmp_path / "out", "--views", 0).stderr
    shutil.copyfile(wall / "cams/00000000_cam.txt", wall / "cams/00000001_cam.txt")
    assert "stand apart" in mvskit_fails("reconstruct", wall, "-o", tmp_path / "out", "--views", "0,1").stderr
    assert (tmp_path / "out/cloud.ply").read_bytes() == cloud


def test_the_temple_is_found_in_metres(mvskit, data_dir, tmp_path):
    mvskit("reconstruct", data_dir / "multiview/templeSparseRing", "-o", tmp_path, "--scale", 0.5)
    points = read_points(tmp_path / "cloud.ply")
    # The data set's own tight box.
    low, high = np.array([-0.073568, 0.021728, -0.012445]), np.array([0.028855, 0.181892, 0.062736])
    inside = points[((points > low - 0.002) & (points < high + 0.002)).all(1)]
    assert len(inside) > 0.6 * len(points) > 50_000
    assert np.abs(np.percentile(inside, [0.05, 99.95], axis=0) - [low, high]).max() < 0.005


def test_new_settings_remove_our_mesh_but_not_the_users(mvskit, wall, tmp_path):
    command, mesh = ["reconstruct", wall, "-o", tmp_path / "out"], tmp_path / "out/mesh.ply"
    mvskit(*command, "--scale", 0.5, "--mesh")
    assert np.percentile(np.abs(read_points(mesh)[:, 2]), 90) < 1
    mvskit(*command, "--scale", 0.6)
    assert not mesh.exists()
    mesh.write_text("edited by hand")
    mvskit(*command, "--scale", 0.5)
    assert mesh.read_text() == "edited by hand"


def test_a_folder_of_version_0_1_0_fuses_and_is_matched_anew(mvskit, tmp_path):
    shutil.copytree(Path(__file__).parent / "stored/reconstruct-0.1.0", tmp_path, dirs_exist_ok=True)
    scene, maps = tmp_path / "scene", tmp_path / "maps"
    stored = {path: path.read_bytes() for path in maps.glob("*/*.pfm")}
    thresholds = ["--max-reprojection", 0.4, "--max-copies", 4, "--min-parallax", 0.01]
    mvskit("fuse", scene, "--depths", maps, "-o", tmp_path / "fused.ply", *thresholds)
    assert len(read_points(tmp_path / "fused.ply")) == pytest.approx(624, abs=3)
    assert len(stored) == 6 and all(path.read_bytes() == content for path, content in stored.items())
    assert reused(mvskit("reconstruct", scene, "-o", maps)) == []
    assert reused(mvskit("reconstruct", scene, "-o", maps)) == [0, 1]
    assert len(read_points(maps / "cloud.ply")) > 400
