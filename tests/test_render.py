"""`render`, against the depths that the simulator finds with a different ray caster."""

import numpy as np
import pytest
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
    assert sorted(path.name for path in tmp_path.iterdir()) == ["depth_map_0023.pfm", "depth_visual_0023.png"]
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
