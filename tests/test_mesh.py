"""`mesh` on files, against NumPy and beside Open3D's build of Kazhdan's program."""

import os
import subprocess

import cv2
import numpy as np
import open3d as o3d
import pytest
from scene_files import BINARY, write_cam


def write_ball(path, count, noise_mm=0.0, normals=True):
    """A ball of radius 50 mm, three times as densely sampled at one pole as at the other, and red above the equator."""
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    directions = directions[3 * rng.random(count) < 2 + directions[:, 2]]
    cloud = o3d.geometry.PointCloud()
    cloud.points = o3d.utility.Vector3dVector(directions * rng.normal(50, noise_mm, (len(directions), 1)))
    cloud.colors = o3d.utility.Vector3dVector((directions[:, 2:] > 0) * [1.0, 0, 0])
    if normals:
        cloud.normals = o3d.utility.Vector3dVector(directions)
    o3d.io.write_point_cloud(str(path), cloud)
    return cloud


def mean_distance(cloud, mesh):
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(o3d.t.geometry.TriangleMesh.from_legacy(mesh))
    return scene.compute_distance(np.asarray(cloud.points, np.float32)).numpy().mean()


def test_a_bare_ball_becomes_a_closed_coloured_mesh(mvskit, tmp_path):
    write_ball(tmp_path / "ball.ply", 10_000, normals=False)
    report = mvskit("mesh", tmp_path / "ball.ply", "-o", tmp_path / "mesh.ply")
    mesh = o3d.io.read_triangle_mesh(str(tmp_path / "mesh.ply"))
    vertices, red = np.asarray(mesh.vertices), np.asarray(mesh.vertex_colors)[:, 0]
    assert [report[key] for key in ("vertices", "triangles")] == [len(vertices), len(mesh.triangles)]
    assert report["normals"] == "propagation"
    assert mesh.is_edge_manifold(allow_boundary_edges=False) and mesh.is_vertex_manifold()
    assert np.abs(np.linalg.norm(vertices, axis=1) - 50).max() < 0.4
    assert red[vertices[:, 2] > 8].min() > 0.95 and red[vertices[:, 2] < -8].max() < 0.05


def test_density_and_fit_match_kazhdans(mvskit, tmp_path):
    cloud = write_ball(tmp_path / "ball.ply", 20_000, noise_mm=0.2)
    theirs, densities = o3d.geometry.TriangleMesh.create_from_point_cloud_poisson(cloud, depth=8, n_threads=1)
    report = mvskit("mesh", tmp_path / "ball.ply", "-o", tmp_path / "mesh.ply", "--depth", 8)
    assert report["median_density"] == pytest.approx(np.median(densities), abs=0.15)
    assert mean_distance(cloud, o3d.io.read_triangle_mesh(str(tmp_path / "mesh.ply"))) <= mean_distance(cloud, theirs)


def test_every_instruction_set_writes_the_same_file(tmp_path):
    write_ball(tmp_path / "ball.ply", 10_000, noise_mm=0.2, normals=False)
    written = set()
    for threads, level in enumerate(["baseline", "avx2", "avx512"], 1):
        command = [BINARY, "mesh", "ball.ply", "-o", "mesh.ply", "--threads", str(threads)]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"MVSKIT_SIMD": level}, check=True)
        written.add((tmp_path / "mesh.ply").read_bytes())
    assert len(written) == 1


@pytest.mark.parametrize(("flags", "warns"), [([], True), (["--estimate-normals"], False)])
def test_a_scene_without_effect_gets_a_warning(tmp_path, flags, warns):
    write_ball(tmp_path / "ball.ply", 2000)
    for folder in ["cams", "images"]:
        (tmp_path / "scene" / folder).mkdir(parents=True)
    for view in range(2):
        pose = np.eye(4)
        pose[:3, 3] = [20 * view, 0, 600]
        k = [[300.0, 0, 80], [0, 300, 60], [0, 0, 1]]
        write_cam(tmp_path / f"scene/cams/{view:08}_cam.txt", k, pose, [425.0, 2.5])
        cv2.imwrite(str(tmp_path / f"scene/images/{view:08}.png"), np.zeros((120, 160, 3), np.uint8))
    command = [BINARY, "mesh", "ball.ply", "-o", "mesh.ply", "--scene", "scene", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and ("Add --estimate-normals to replace them" in done.stderr) == warns, done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "ball.ply"], 2, "an input"),
        (["-o", "mesh.obj"], 2, "Name a .ply file"),
        (["-o", "mesh.ply", "--depth", "13"], 2, "from 3 to 12"),
        (["-o", "mesh.ply", "--scan", "9"], 2, "need --scene"),
        (["-o", "mesh.ply", "--views", "0"], 2, "need --scene"),
        (["-o", "mesh.ply", "--trim", "9.5"], 1, "ball.ply: trimming at 9.5 leaves nothing"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, arguments, status, message):
    write_ball(tmp_path / "ball.ply", 500)
    before = (tmp_path / "ball.ply").read_bytes()
    done = subprocess.run([BINARY, "mesh", "ball.ply", *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and message in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
