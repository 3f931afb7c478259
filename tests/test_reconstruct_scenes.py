"""`reconstruct` gives the surfaces that are there, and no others."""

import json
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
from conftest import BINARY
from panels import BOARD, TRAPS, WALL, Stage, facing, mottled, plain, row_of_five
from plyfile import PlyData
from scipy.spatial import cKDTree
from wall_scene import read_points

ORDINARY = Stage([WALL, BOARD])
MIDDLE_VIEW = 2
TOLERANCE = 0.015


def run(scene, *flags):
    """The report, the points and what was said on stderr."""
    command = [BINARY, "reconstruct", scene, "-o", scene.parent / "out", "--device", "cpu", "--json", *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), read_points(scene.parent / "out/cloud.ply"), done.stderr


def wrong_share(stage, points):
    distances = np.min([panel.distances(points) for panel in stage.panels], axis=0)
    return np.mean(distances > TOLERANCE * points[:, 2])


def found_shares(stage, points):
    """For each panel, the share of what the middle view shows of it that has a point nearby."""
    _, depth, shown = stage.look(MIDDLE_VIEW)
    rows, columns = np.nonzero(shown >= 0)
    depth = depth[rows, columns]
    truth = np.c_[columns, rows, np.ones(len(rows))] @ np.linalg.inv(stage.lens()).T * depth[:, None]
    is_found = cKDTree(points).query(truth)[0] < TOLERANCE * depth
    return np.array([is_found[shown[rows, columns] == number].mean() for number in range(len(stage.panels))])


@pytest.mark.parametrize(
    ("trap", "least_found"),
    [
        ("plain backdrop", 0.98),
        ("noisy, vignetted backdrop", 0.98),
        ("sky through a window", 0.98),
        ("wall at ten times the depth", 0.9),
        ("wall beyond the baselines", [0, 0.98]),
        ("thin poles", 0.95),
        ("white board", 0.95),
        ("white board in the dark", 0.95),
        ("white board under a white ceiling", [0.9, 0.95, 0]),
        ("chequered wall", [0, 0.95]),
    ],
)
def test_each_trap_gives_its_surfaces_and_nothing_else(tmp_path, trap, least_found):
    _, points, said = run(TRAPS[trap].write(tmp_path))
    assert wrong_share(TRAPS[trap], points) < 0.01
    assert (found_shares(TRAPS[trap], points) >= least_found).all(), found_shares(TRAPS[trap], points)
    assert ("too far away" in said) == (trap == "wall beyond the baselines")
    assert ("repeated pattern" in said) == (trap == "chequered wall")


def test_faint_texture_is_a_surface_and_the_same_noise_alone_is_not(tmp_path):
    faint = Stage([replace(WALL, texture=mottled(5, 350, 270, 200, 1.2)), BOARD], noise=1.2, width=640)
    _, points, _ = run(faint.write(tmp_path / "faint"))
    assert wrong_share(faint, points) < 0.02 and found_shares(faint, points).min() > 0.85
    _, points, _ = run(replace(faint, panels=[replace(WALL, texture=plain(200)), BOARD]).write(tmp_path / "blank"))
    assert wrong_share(Stage([BOARD]), points) < 0.01


def test_the_share_of_each_view_is_what_the_board_covers(tmp_path):
    stage = TRAPS["plain backdrop"]
    report, _, _ = run(stage.write(tmp_path))
    covered = [np.mean(stage.look(view)[2] == 0) for view in range(5)]
    assert [view["reconstructed"] for view in report["views"]] == pytest.approx(covered, rel=0.06)


def test_a_stated_range_is_searched_and_does_not_limit(tmp_path):
    scene = ORDINARY.write(tmp_path)
    for view in range(5):
        ORDINARY.write_camera(scene / f"cams/{view:08}_cam.txt", ORDINARY.pose(view), "1000 15.625 193 4000")
    report, points, _ = run(scene)
    assert all(view["depth_range"][0] == 1000 and view["depth_range"][1] > 5200 for view in report["views"])
    assert found_shares(ORDINARY, points).min() > 0.95


@pytest.mark.parametrize(
    ("limits", "kept"), [("2500,4200", 1), ("4300:9000", 0), ("0,4200", 1), ("1e-6,4200", 1), ("4300,inf", 0)]
)
def test_a_depth_range_keeps_its_surfaces_and_gives_the_others_no_depth(tmp_path, limits, kept):
    _, points, _ = run(ORDINARY.write(tmp_path), "--depth-range", limits)
    assert wrong_share(Stage([ORDINARY.panels[kept]]), points) < 0.002
    assert found_shares(ORDINARY, points)[kept] > 0.9


def test_a_depth_range_settles_which_repeat_of_a_pattern_is_right(tmp_path):
    stage = replace(TRAPS["chequered wall"], panels=TRAPS["chequered wall"].panels[:1])
    _, points, _ = run(stage.write(tmp_path), "--depth-range", "4600,6000")
    assert wrong_share(stage, points) < 0.01 and found_shares(stage, points)[0] > 0.8


def test_bounds_cut_the_cloud_of_both_commands_and_keep_the_maps(mvskit, mvskit_fails, tmp_path):
    scene, box = ORDINARY.write(tmp_path), "-400,-300,-1,500,2000,4000"
    run(scene)
    whole = PlyData.read(tmp_path / "out/cloud.ply", mmap=False)["vertex"].data
    inside = whole[(whole["x"] >= -400) & (whole["x"] <= 500) & (whole["y"] >= -300) & (whole["z"] <= 4000)]
    report, _, _ = run(scene, "--bounds", box)
    mvskit("fuse", scene, "--depths", tmp_path / "out", "-o", tmp_path / "fused.ply", "--bounds", box)
    assert all(view["reused"] for view in report["views"]) and report["points"] == len(inside) > 10_000
    for cloud in ("out/cloud.ply", "fused.ply"):
        assert np.array_equal(PlyData.read(tmp_path / cloud, mmap=False)["vertex"].data, inside)
    command = ["reconstruct", scene, "-o", tmp_path / "out"]
    assert "the cloud reaches from" in mvskit_fails(*command, "--bounds", "0,0,3,1,1,4", status=2).stderr
    assert "which is no box" in mvskit_fails(*command, "--bounds", "0,1,0,1,0,1", status=2).stderr
    assert "the nearer first" in mvskit_fails(*command, "--depth-range", "5,2", status=2).stderr
    assert "in the unit of the poses" in mvskit_fails(*command, "--depth-range", "2,5").stderr
    assert len(read_points(tmp_path / "out/cloud.ply")) == len(inside)


def test_other_bounds_remove_the_mesh_of_the_earlier_cloud(tmp_path):
    scene, box = ORDINARY.write(tmp_path), "-400,-300,0,0,0,4000"
    run(scene, "--bounds", box, "--mesh")
    run(scene, "--bounds", box)
    assert (tmp_path / "out/mesh.ply").exists()
    run(scene)
    assert not (tmp_path / "out/mesh.ply").exists()


@pytest.mark.parametrize("kind", ["files", "alpha"])
def test_masks_are_used_unless_declined(tmp_path, kind):
    scene = ORDINARY.write(tmp_path)
    run(scene)
    (scene / "masks").mkdir()
    for view, path in enumerate(sorted((scene / "images").iterdir())):
        mask = np.uint8(255 * (ORDINARY.look(view)[2] == 1))
        target, pixels = (scene / "masks" / path.name, mask)
        if kind == "alpha":
            target, pixels = path, np.dstack([cv2.imread(str(path)), mask])
        cv2.imwrite(str(target), pixels)
    report, points, _ = run(scene)
    assert all(view["masked"] and not view["reused"] for view in report["views"])
    assert wrong_share(Stage([BOARD]), points) < 0.002 and found_shares(ORDINARY, points)[1] > 0.98
    report, points, _ = run(scene, "--no-masks")
    assert not any(view["masked"] for view in report["views"]) and found_shares(ORDINARY, points).min() > 0.95


def test_wrong_cameras_are_refused_with_their_diagnosis(mvskit_fails, tmp_path):
    scene = ORDINARY.write(tmp_path)
    for view in range(5):
        ORDINARY.write_camera(scene / f"cams/{view:08}_cam.txt", np.linalg.inv(ORDINARY.pose(view)))
    said = mvskit_fails("reconstruct", scene, "-o", tmp_path / "out").stderr
    assert "the pose is inverted in all 5 views" in said and not (tmp_path / "out").exists()


def test_one_wrong_camera_is_left_out_and_named(mvskit, tmp_path):
    scene, pose = ORDINARY.write(tmp_path), ORDINARY.pose(3)
    pose[1, 3] += 250
    ORDINARY.write_camera(scene / "cams/00000003_cam.txt", pose)
    report, points, said = run(scene)
    assert "00000003.png is left out" in said and [view["id"] for view in report["views"] if view["left_out"]] == [3]
    assert all(3 not in view["sources"] for view in report["views"]) and report["views"][3]["reconstructed"] == 0
    assert wrong_share(ORDINARY, points) < 0.002 and found_shares(ORDINARY, points).min() > 0.95
    mvskit("fuse", scene, "--depths", tmp_path / "out", "-o", tmp_path / "again.ply")
    assert np.array_equal(read_points(tmp_path / "again.ply"), points)
    report, _, said = run(scene, "--no-check")
    assert not report["checked"] and "were not tested" in said and report["views"][3]["sources"]


def test_a_camera_that_is_off_along_the_baseline_is_left_out(tmp_path):
    stage = replace(ORDINARY, positions=row_of_five(300), aim=None)
    scene, pose = stage.write(tmp_path), stage.pose(3)
    pose[0, 3] -= 150
    stage.write_camera(scene / "cams/00000003_cam.txt", pose)
    report, points, said = run(scene)
    assert "00000003.png is left out: the other views confirm only" in said
    assert [(view["left_out"], view["reconstructed"] > 0.5) for view in report["views"][2:]] == [(0, 1), (1, 0), (0, 1)]
    assert wrong_share(stage, points) < 0.01


def test_right_cameras_pass_on_a_repeated_pattern_and_on_a_turntable(tmp_path):
    report, _, _ = run(Stage(TRAPS["chequered wall"].panels).write(tmp_path / "pattern"))
    assert not any(view["left_out"] for view in report["views"])
    thing = facing(0, 0, 4000, 900, 800, mottled(2, 110, 100, contrast=25), turn=300)
    stage = Stage([thing], positions=[(-700, -500), (-380, 290), (0, 0), (330, -370), (720, 440)])
    scene, still = stage.write(tmp_path / "turntable"), mottled(9, 320, 240).clip(0, 255)
    for view, path in enumerate(sorted((scene / "images").iterdir())):
        shown = stage.look(view)[2] == 0
        grey = np.where(shown, cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), still)
        cv2.imwrite(str(path), np.dstack([grey, grey, grey, 255 * shown]).astype(np.uint8))
    report, points, _ = run(scene)
    assert not any(view["left_out"] for view in report["views"]) and wrong_share(stage, points) < 0.01


def test_only_matching_brightens_a_dim_deep_file(mvskit, tmp_path):
    scene = ORDINARY.write(tmp_path)
    for path in (scene / "images").iterdir():
        cv2.imwrite(str(path), cv2.imread(str(path)).astype(np.uint16) * 60)
    mvskit("convert", scene, "--to", "colmap", "--scale", 0.5, "-o", tmp_path / "copy")
    assert cv2.imread(str(tmp_path / "copy/images/00000002.png")).mean() == pytest.approx(125 * 60 / 257, abs=3)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_a_deep_file_gives_the_cloud_of_its_8_bit_copy(tmp_path, bits):
    # One view is dark enough to pass for two bits fewer.
    scene = replace(ORDINARY, gains=[1, 0.2, 1, 1, 1]).write(tmp_path)
    run(scene)
    expected = (tmp_path / "out/cloud.ply").read_bytes()
    for path in (scene / "images").iterdir():
        levels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        cv2.imwrite(str(path), np.rint(levels / 255 * (2**bits - 1)).astype(np.uint16))
    run(scene)
    assert (tmp_path / "out/cloud.ply").read_bytes() == expected


def test_colours_are_not_speckled_by_exposure_nor_fringed_by_the_void(tmp_path):
    board = facing(0, 0, 3400, 1300, 1100, mottled(6, 150, 130, 160, 12))
    run(Stage([board], gains=[0.75, 1.25, 1, 0.8, 1.2]).write(tmp_path))
    vertex = PlyData.read(tmp_path / "out/cloud.ply")["vertex"]
    texel = np.rint([(vertex["y"] / 1100 + 0.5) * 130 - 0.5, (vertex["x"] / 1300 + 0.5) * 150 - 0.5]).astype(int)
    ratios = vertex["green"] / board.texture[texel[0].clip(0, 129), texel[1].clip(0, 149)]
    assert np.percentile(np.abs(ratios - 1), 90) < 0.08 and np.mean(ratios < 0.5) < 0.002


def test_the_castle_has_no_sky(mvskit, data_dir, tmp_path):
    sceaux = data_dir / "wild/sceaux"
    mvskit("reconstruct", sceaux / "scene", "-o", tmp_path, "--scale", 0.5, "--device", "cpu")
    points = read_points(tmp_path / "cloud.ply")
    in_sky = np.zeros(len(points), bool)
    for path in (sceaux / "truth/sky").iterdir():
        sky = cv2.erode(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), None, iterations=2)
        words = (sceaux / f"truth/cams/{path.stem}_cam.txt").read_text().split()
        pose, lens = np.array(words[1:17], float).reshape(4, 4), np.array(words[18:27], float).reshape(3, 3)
        seen = (points @ pose[:3, :3].T + pose[:3, 3]) @ lens.T
        pixels = np.rint(seen[:, 1::-1] / seen[:, 2:]).astype(int)
        framed = (seen[:, 2] > 0) & ((pixels >= 0) & (pixels < sky.shape)).all(1)
        in_sky[framed] |= sky[tuple(pixels[framed].T)] > 0
    assert len(points) > 700_000 and in_sky.mean() < 0.0025
