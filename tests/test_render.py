"""`render`, against the depths that the simulator finds with a different ray caster."""

import cv2
import numpy as np
import pytest
from scene_files import write_cam
from test_simulate import lift, read, run, table_view


@pytest.fixture(scope="module")
def root(mvskit, tmp_path_factory):
    root = tmp_path_factory.mktemp("table")
    arguments = ["--views", 2, "--size", "400x300", "--lights", 3, "--spacing", 0.6, "--depths"]
    mvskit("simulate", "tabletop", "-o", root, *arguments)
    return root


def test_a_mesh_gives_depths_normals_and_masks(mvskit, root, tmp_path):
    mvskit("render", root / "Surfaces/truth001.ply", "--scene", root, "-o", tmp_path)
    projection, exact, _ = table_view(root, 24)
    depth = read(tmp_path / "00000023.pfm")
    assert (np.abs(depth - exact) > 0.01).sum() <= 5
    assert ((read(tmp_path / "mask/00000023.png") == 255) == (depth > 0)).all()

    y, x, points = lift(projection, depth)
    on_table = read(tmp_path / "normal/00000023.pfm")[y, x, ::-1][np.abs(points[:, 2]) < 1e-3]
    sine = -projection[2, 2]
    assert np.median(on_table, 0) == pytest.approx([0, -np.sqrt(1 - sine**2), -sine], abs=1e-4)


def test_a_cloud_gives_the_depths_of_its_surface(mvskit, root, tmp_path):
    cloud = root / "Points/stl/stl001_total.ply"
    mvskit("render", cloud, "--scene", root, "-o", tmp_path, "--format", "mvsnet", "--no-normals", "--views", 23)
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["depth_map_0023.pfm", "depth_visual_0023.png", "rendered.json"]
    exact = table_view(root, 24)[1]
    error = np.abs(read(tmp_path / "depth_map_0023.pfm") - exact)[exact > 0]
    assert np.median(error) < 0.01 and (error > 2).mean() < 0.04


def test_any_window_and_size(mvskit, root, tmp_path):
    arguments = ["--crop", "100x50+120+130", "--scale", 3, "--format", "exr", "--views", 23]
    mvskit("render", root / "Surfaces/truth001.ply", "--scene", root, "-o", tmp_path, *arguments)
    exact = table_view(root, 24)[1][130:180, 120:220]
    assert (np.abs(read(tmp_path / "00000023.exr")[1::3, 1::3] - exact) > 0.01).sum() <= 2


def test_a_surface_that_no_camera_sees_is_an_error(root, tmp_path):
    (tmp_path / "far.obj").write_text("v 9000 0 0\nv 9001 0 0\nv 9000 1 0\nf 1 2 3\n")
    done = run("render", tmp_path / "far.obj", "--scene", root, "-o", tmp_path / "out")
    assert done.returncode == 1 and "far.obj: no camera sees it" in done.stderr and not (tmp_path / "out").exists()


K = np.array([[2892.33, 0, 823.205], [0, 2883.18, 619.071], [0, 0, 1]])


def write_slope(folder):
    """The plane z = 600 + x / 2."""
    (folder / "slope.obj").write_text("v -400 -900 400\nv -400 900 400\nv 900 0 1050\nf 1 2 3\n")
    return folder / "slope.obj"


def write_picture(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), np.full(size[::-1], 255, np.uint8))


def write_scene(folder):
    """Two views at DTU's size, of which only the second has a mask."""
    (folder / "cams").mkdir(parents=True)
    for view in range(2):
        pose = np.eye(4)
        pose[0, 3] = 20 * view
        write_cam(folder / f"cams/{view:08}_cam.txt", K, pose, [425.0, 2.5])
        write_picture(folder / f"images/{view:08}.png", (1600, 1200))
    write_picture(folder / "mask/001.png", (1600, 1200))
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(("form", "centre"), [("mvsnet", [82.900625, 66.383875]), ("pfm", [82.463125, 65.946375])])
def test_training_depth_fits_mvsnets_cameras(mvskit, tmp_path, form, centre):
    arguments = ["--crop", "1280x1024+160+88", "--size", "160x128", "--format", form, "-o", tmp_path / "out"]
    view = mvskit("render", write_slope(tmp_path), "--scene", write_scene(tmp_path / "scene"), *arguments)["views"][0]
    expected = [[361.54125, 0, centre[0]], [0, 360.3975, centre[1]], [0, 0, 1]]
    assert np.abs(np.array(view["intrinsics"]) - expected).max() < 1e-6
    exact = 600 / (1 - (np.arange(160) - centre[0]) / 361.54125 / 2)
    assert np.abs(read(tmp_path / view["depth"]) - exact).max() < 0.001


@pytest.mark.parametrize("name", ["depth_map_0001.pfm", "depth_visual_0000.png", "rendered.json"])
def test_only_rendered_files_are_replaced(mvskit, mvskit_fails, tmp_path, name):
    command = ["render", write_slope(tmp_path), "--scene", write_scene(tmp_path / "scene"), "--format", "mvsnet"]
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    for flags in [["--views", 0, "--size", "16x12"], ["--views", 1, "--size", "16x12"], ["--size", "32x24"]]:
        mvskit(*command, "-o", ours, *flags)
    assert read(ours / "depth_map_0000.pfm").shape == (24, 32)

    theirs.mkdir()
    for folder in [ours, theirs]:
        (folder / name).write_bytes(b"the data set's own")
        before = contents(tmp_path)
        assert f"{name}: it was not written by `render`" in mvskit_fails(*command, "-o", folder).stderr
        assert contents(tmp_path) == before


@pytest.mark.parametrize("output", ["scene", "scene/images", "scene/mask", "link", "new/../scene/mask"])
def test_nothing_is_written_among_the_scenes_files(mvskit_fails, tmp_path, output):
    surface, scene = write_slope(tmp_path), write_scene(tmp_path / "scene")
    (tmp_path / "link").symlink_to(scene / "mask")
    before = contents(tmp_path)
    done = mvskit_fails("render", surface, "--scene", scene, "--views", 0, "-o", tmp_path / output, status=2)
    assert "Give -o another folder" in done.stderr and contents(tmp_path) == before


def test_depths_rendered_into_a_dtu_folder_are_not_its_truth(mvskit, mvskit_fails, tmp_path):
    mvskit("simulate", "tabletop", "-o", tmp_path, *"--views 2 --size 64x48 --lights 3 --spacing 5".split())
    mesh, maps, copy = tmp_path / "Surfaces/truth001.ply", tmp_path / "Depths/scan1", tmp_path / "copy"
    for _ in range(2):
        mvskit("render", mesh, "--scene", tmp_path, "--no-normals", "-o", maps)
    assert "convert --to mvsnet" in mvskit_fails("score", "depth", maps, "--reference", tmp_path).stderr
    mvskit("convert", tmp_path, "--to", "mvsnet", "-o", copy)
    mvskit("render", mesh, "--scene", copy, "-o", copy / "depths")
    assert mvskit("score", "depth", maps, "--reference", copy)["mean"]["finite"]["abs_error"] < 0.001
