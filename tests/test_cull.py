"""Each culling preset against its definition, written with NumPy, OpenCV, Pillow, trimesh and Open3D."""

import cv2
import numpy as np
import open3d as o3d
import pytest
import trimesh
from dtu_scenes import (
    CENTRE,
    K,
    hills,
    pose,
    project,
    projection,
    read_ply,
    write_calibration,
    write_colmap_scene,
    write_idr_scene,
    write_ply,
    write_reference,
)
from PIL import Image
from scipy.ndimage import map_coordinates
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from skimage.morphology import disk

VIEWS = [0, 7, 23, 24, 33, 48]


@pytest.fixture(scope="module")
def mesh():
    """The hills, a sheet that reaches out of every frame, a few large triangles and a vertex in no triangle."""
    vertices, faces = hills(24, 0.5)
    parts = [(vertices, faces), ((hills(1, 1.0)[0] - CENTRE) * [9, 9, 1] + CENTRE + [0, 0, 45], hills(1, 1.0)[1])]
    parts.append(((hills(2, 15.0)[0] - CENTRE) * [0.2, 0.2, 0.1] + CENTRE - [0, 0, 22], hills(2, 15.0)[1]))
    offsets = np.cumsum([0] + [len(vertices) for vertices, _ in parts])
    faces = np.concatenate([faces + offset for (_, faces), offset in zip(parts, offsets, strict=False)])
    return np.concatenate([vertices for vertices, _ in parts] + [[CENTRE + 3.3]]), faces


def blob(view, size=(1600, 1200)):
    """A soft-edged mask with a hole, smaller than the hills."""
    mask = np.zeros(size[::-1], np.uint8)
    cv2.ellipse(mask, (815 + view, 610), (150, 115), 4 * view, 0, 360, 255, -1)
    cv2.circle(mask, (760, 600), 30, 0, -1)
    return cv2.GaussianBlur(mask, None, 2)


def dilate(mask, shape):
    return cv2.dilate(mask.astype(np.uint8), shape.astype(np.uint8)) > 0


def ellipse(size):
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))


def at_nearest(mask, pixels):
    x, y = np.rint(pixels).astype(int).T
    inside = (x >= 0) & (y >= 0) & (x < mask.shape[1]) & (y < mask.shape[0])
    return inside, inside & mask[y.clip(0, mask.shape[0] - 1), x.clip(0, mask.shape[1] - 1)]


def strictly_framed_rule(vertices, matrices, masks):
    keep = np.ones(len(vertices), bool)
    for matrix, mask in zip(matrices, masks, strict=True):
        pixels = project(matrix, vertices)[0]
        keep &= ~((pixels > 0) & (pixels < np.array(mask.shape[::-1]) - 1)).all(1) | at_nearest(mask, pixels)[1]
    return keep


def components(vertices, faces):
    adjacency = trimesh.Trimesh(vertices, faces, process=False).face_adjacency
    return trimesh.graph.connected_components(adjacency, nodes=np.arange(len(faces)))


def first_hits(vertices, faces, view, mask):
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles((vertices - CENTRE).astype("f4"), faces.astype("u4"))
    y, x = np.nonzero(mask)
    rotation, centre = pose(view)
    rays = np.c_[x, y, np.ones(len(x))] @ np.linalg.inv(K).T @ rotation
    hits = scene.cast_rays(np.c_[np.broadcast_to(centre - CENTRE, rays.shape), rays].astype("f4"))
    return hits["primitive_ids"].numpy().astype(np.int32)


def by_definition(preset, vertices, faces):
    """The indices of the vertices that are left."""
    used = np.isin(np.arange(len(vertices)), faces)
    if preset in ("2dgs", "monosdf"):
        masks = [dilate(blob(view) != 0, disk(24 if preset == "2dgs" else 12)) for view in VIEWS]
        return np.flatnonzero(used & strictly_framed_rule(vertices, map(projection, VIEWS), masks))
    if preset == "neus":
        samples = [at_nearest(dilate(blob(v) > 128, ellipse(101)), project(projection(v), vertices)[0]) for v in VIEWS]
        faces = faces[np.all([~inside | on for inside, on in samples], axis=0)[faces].all(1)]
        return np.unique(faces[max(components(vertices, faces), key=len)])
    if preset == "neuralwarp":
        keep, framing = used, 0
        for view in VIEWS:
            pixels, depth = project(projection(view), vertices)
            framed = (depth > 1e-8) & ((pixels >= 0) & (pixels <= [1599, 1199])).all(1)
            sample = map_coordinates(dilate(blob(view) > 127.5, disk(12)).astype(float), pixels.T[::-1], order=1)
            keep, framing = keep & (~framed | (sample > 0)), framing + framed
        faces = faces[(keep & (framing >= 2))[faces].all(1)]
        areas = trimesh.triangles.area(vertices[faces])
        return np.unique(faces[max(components(vertices, faces), key=lambda part: areas[part].sum())])
    masks = {view: dilate(blob(view) > 128, ellipse(11)) for view in (23, 24, 33)}
    padded = {view: np.pad(mask, (1, 0), constant_values=True) for view, mask in masks.items()}
    accepting = sum(at_nearest(padded[v], np.rint(project(projection(v), vertices)[0]) + 1)[1] * 1 for v in masks)
    faces = faces[(accepting >= 2)[faces].all(1)]
    faces = faces[np.unique(np.concatenate([first_hits(vertices, faces, *item) for item in masks.items()]))[1:]]
    return np.unique(faces[np.concatenate([part for part in components(vertices, faces) if len(part) >= 500])])


def kept_by_mvskit(mvskit, folder, vertices_mm, *arguments):
    saved = folder / "culled.ply"
    result = mvskit("score", "dtu", *arguments, "--dataset", folder, "--scan", 24, "--save-prepared", saved)
    distance, kept = cKDTree(vertices_mm).query(read_ply(saved))
    assert distance.max() < 1e-6 and result["scans"][0]["culling"]["vertices"] == [len(vertices_mm), len(kept)]
    return kept


@pytest.mark.parametrize("preset", ["2dgs", "monosdf", "neuralwarp", "neus", "sparseneus"])
def test_presets_on_idr_cameras(mvskit, mesh, tmp_path, preset):
    vertices, faces = mesh
    write_reference(tmp_path, 24)
    write_idr_scene(tmp_path / "data/scan24", {view: blob(view) for view in VIEWS})
    written = vertices if preset in ("neus", "sparseneus") else (vertices - CENTRE) / 90
    path = write_ply(tmp_path / "mesh.ply", written, faces, dtype="f8")
    kept = kept_by_mvskit(mvskit, tmp_path, vertices, path, "--cameras", tmp_path / "data", "--cull", preset)
    assert 1000 < len(kept) < len(vertices) - 1000
    np.testing.assert_array_equal(kept, by_definition(preset, vertices, faces))


def test_gof_culls_in_its_own_frame_at_half_size(mvskit, mesh, tmp_path):
    vertices, faces = mesh
    write_reference(tmp_path, 24)
    write_calibration(tmp_path)
    rotation, shift = Rotation.from_rotvec([0.3, 0.2, -1]).as_matrix(), np.array([0.5, 0, -3])
    write_colmap_scene(tmp_path / "scan24", VIEWS, 0.004, rotation, shift, "PINHOLE 1554 1162 2892.33 2883.18 777 581")
    (tmp_path / "scan24/images").mkdir()
    masks = []
    for view in VIEWS:
        alpha = np.where(blob(view, (1554, 1162)) > 128, 255, 0).astype(np.uint8)
        cv2.imwrite(str(tmp_path / f"scan24/images/{view:04}.png"), cv2.merge([alpha * 0 + 90] * 3 + [alpha]))
        masks.append(dilate(np.array(Image.fromarray(alpha).resize((777, 581))) != 0, disk(6)))
    half = np.array([[2892.33 / 2, 0, 777 / 2], [0, 2883.18 / 2, 581 / 2], [0, 0, 1]])
    expected = strictly_framed_rule(vertices, [projection(view, half) for view in VIEWS], masks)

    path = write_ply(tmp_path / "tsdf.ply", 0.004 * vertices @ rotation.T + shift, faces, dtype="f8")
    kept = kept_by_mvskit(mvskit, tmp_path, vertices, path, "--cameras", tmp_path / "scan24", "--cull", "gof")
    np.testing.assert_array_equal(kept, np.flatnonzero(expected[:-1]))


@pytest.mark.parametrize("normals_differ", [False, True])
def test_a_seam_is_closed_where_trimesh_closes_it(mvskit, tmp_path, normals_differ):
    vertices, faces = hills(24, 1.0)
    halves = [faces[side] for side in (vertices[faces[:, 0], 0] < 50, vertices[faces[:, 0], 0] >= 50)]
    normals = np.repeat([[0.0, 0, 1], [0, 1, 0] if normals_differ else [0, 0, 1]], len(vertices), axis=0)
    faces = np.r_[halves[0], halves[1] + len(vertices)]
    path = tmp_path / "seam.ply"
    trimesh.Trimesh(np.r_[vertices, vertices], faces, vertex_normals=normals, process=False).export(path)
    write_reference(tmp_path, 24)
    write_idr_scene(tmp_path / "scan24", {0: np.full((1200, 1600), 255, np.uint8)})
    result = mvskit("score", "dtu", path, "--dataset", tmp_path, "--scan", 24, "--masks", tmp_path, "--cull", "neus")
    loaded = trimesh.load(path)
    largest = max(map(len, components(loaded.vertices, loaded.faces)))
    assert result["scans"][0]["culling"]["triangles"][1] == largest and (largest < len(faces)) == normals_differ


def test_sparseneus_reads_volrecons_layout(mvskit, mesh, tmp_path):
    vertices, faces = mesh
    write_reference(tmp_path, 24)
    write_idr_scene(tmp_path / "data/scan24", {view: blob(view) for view in VIEWS})
    (tmp_path / "data/scan24/cameras.npz").unlink()
    (tmp_path / "data/cameras").mkdir()
    for view in VIEWS:
        pose_rows = np.r_[projection(view, np.eye(3)), [[0, 0, 0, 1]]]
        rows = ["\n".join(" ".join(map(str, row)) for row in matrix) for matrix in (pose_rows, K)]
        text = f"extrinsic\n{rows[0]}\n\nintrinsic\n{rows[1]}\n\n425 2.5\n"
        (tmp_path / f"data/cameras/{view:08}_cam.txt").write_text(text)
    path = write_ply(tmp_path / "mesh.ply", vertices, faces, dtype="f8")
    kept = kept_by_mvskit(mvskit, tmp_path, vertices, path, "--cameras", tmp_path / "data", "--cull", "sparseneus")
    np.testing.assert_array_equal(kept, by_definition("sparseneus", vertices, faces))
