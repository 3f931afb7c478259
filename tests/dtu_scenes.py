"""A small data set in DTU's layout, with cameras, masks and meshes, made with NumPy and SciPy alone."""

import cv2
import numpy as np
from plyfile import PlyData, PlyElement
from scipy.io import savemat
from scipy.spatial.transform import Rotation

CENTRE = np.array([40.0, -20.0, 620.0])
SCALE_MAT = np.block([[np.eye(3) * 90.0, CENTRE[:, None]], [np.zeros((1, 3)), np.ones((1, 1))]])
K = np.array([[2892.33, 0, 823.205], [0, 2883.18, 619.071], [0, 0, 1]])


def hills(scan, step):
    """Vertices and triangles of a 60 mm square of hills, which differ from scan to scan."""
    count = round(60 / step) + 1
    x, y = np.meshgrid(*[np.linspace(-30, 30, count)] * 2)
    z = 14 * np.sin(x / 9 + scan) * np.cos(y / 13 + 2 * scan) + 0.004 * x * y
    corner = (np.arange(count - 1)[:, None] * count + np.arange(count - 1)).ravel()
    faces = np.r_[np.c_[corner, corner + 1, corner + count], np.c_[corner + 1, corner + count + 1, corner + count]]
    return np.c_[x.ravel(), y.ravel(), z.ravel()] + CENTRE, faces


def write_ply(path, points, faces=None, dtype="f4"):
    path.parent.mkdir(parents=True, exist_ok=True)
    elements = [PlyElement.describe(np.rec.fromarrays(np.asarray(points, dtype).T, names="x,y,z"), "vertex")]
    if faces is not None:
        rows = np.zeros(len(faces), [("vertex_indices", "i4", 3)])
        rows["vertex_indices"] = np.reshape(faces, (-1, 3))
        elements.append(PlyElement.describe(rows, "face"))
    PlyData(elements).write(path)
    return path


def read_ply(path, names="xyz"):
    vertex = PlyData.read(path)["vertex"]
    return np.stack([vertex[name] for name in names], axis=1)


def write_reference(root, scan):
    """As the archives unpack: the clouds in one tree and the masks in another."""
    write_ply(root / f"Points/stl/stl{scan:03}_total.ply", hills(scan, 0.3)[0])
    folder = root / "SampleSet/MVS Data/ObsMask"
    folder.mkdir(parents=True, exist_ok=True)
    mask = {"ObsMask": np.ones((101, 101, 101), bool), "BB": np.array([CENTRE - 50, CENTRE + 50]), "Res": 1.0}
    savemat(folder / f"ObsMask{scan}_10.mat", mask, do_compression=True)
    savemat(folder / f"Plane{scan}.mat", {"P": np.array([[0.0], [0], [-1], [700]])})


def pose(view):
    """Rotation and centre of one of 64 cameras, 600 mm from the hills."""
    towards = np.array([(view % 8 - 3.5) * 0.15, (view // 8 - 3.5) * 0.12, 1.0])
    forward = towards / np.linalg.norm(towards)
    right = np.cross([0.0, 1, 0], forward)
    right /= np.linalg.norm(right)
    return np.array([right, np.cross(forward, right), forward]), CENTRE - 600 * forward


def projection(view, intrinsics=K):
    rotation, centre = pose(view)
    return intrinsics @ np.c_[rotation, -rotation @ centre]


def project(matrix, points):
    projected = points @ matrix[:3, :3].T + matrix[:3, 3]
    return projected[:, :2] / projected[:, 2:], projected[:, 2]


def write_calibration(root):
    folder = root / "SampleSet/MVS Data/Calibration/cal18"
    folder.mkdir(parents=True)
    for view in range(64):
        np.savetxt(folder / f"pos_{view + 1:03}.txt", projection(view))


def write_idr_scene(folder, masks):
    """IDR's layout. `masks` maps each view to its grey mask."""
    for name in ("image", "mask"):
        (folder / name).mkdir(parents=True)
    for view, mask in masks.items():
        cv2.imwrite(str(folder / f"mask/{view:03}.png"), cv2.merge([mask] * 3))
        cv2.imwrite(str(folder / f"image/{view:06}.png"), mask)
    matrices = {f"world_mat_{view}": np.r_[projection(view), [[0, 0, 0, 1]]] for view in range(49)}
    np.savez(folder / "cameras.npz", **matrices, **{f"scale_mat_{view}": SCALE_MAT for view in range(49)})


def write_colmap_scene(
    folder, views, scale, rotation, shift, camera="PINHOLE 1600 1200 2892.33 2883.18 823.705 619.571"
):
    """A text model whose world is `scale * rotation @ millimetres + shift`."""
    (folder / "sparse/0").mkdir(parents=True)
    lines = []
    for number, view in enumerate(views, 1):
        cam_from_dtu, centre = pose(view)
        cam_from_world = cam_from_dtu @ rotation.T
        translation = -cam_from_world @ (scale * rotation @ centre + shift)
        x, y, z, w = Rotation.from_matrix(cam_from_world).as_quat()
        lines.append(" ".join(map(str, [number, w, x, y, z, *translation, 1, f"{view:04}.png"])) + "\n\n")
    (folder / "sparse/0/images.txt").write_text("".join(lines))
    (folder / "sparse/0/cameras.txt").write_text(f"1 {camera}\n")
    (folder / "sparse/0/points3D.txt").write_text("")
