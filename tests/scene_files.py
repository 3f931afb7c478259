"""Reading and damaging scenes with NumPy, OpenCV and pycolmap alone, as each layout's own users do."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pycolmap

BINARY = Path(os.environ.get("MVSKIT_BIN", Path(__file__).resolve().parent.parent / "target/release/mvskit")).resolve()


def check(*arguments):
    """The exit status of `check`, the faults that it names, and its messages."""
    done = subprocess.run([BINARY, "check", *map(str, arguments), "--json"], capture_output=True, text=True)
    faults = [finding["fault"] for finding in json.loads(done.stdout)["findings"]] if done.stdout else None
    return done.returncode, faults, done.stderr


def writable_copy(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for folder in [target, *target.rglob("*/")]:
        folder.chmod(0o755)
    return target


def read_cam(path):
    """K, the pose and the depth numbers, by line number as the PyTorch loaders do."""
    lines = path.read_text().splitlines()
    pose, k = (np.array(" ".join(rows).split(), float) for rows in (lines[1:5], lines[7:10]))
    return k.reshape(3, 3), pose.reshape(4, 4), [float(word) for word in lines[11].split()]


def rows(matrix):
    return "\n".join(" ".join(map(repr, row)) for row in np.asarray(matrix).tolist())


def write_cam(path, k, pose, depths):
    path.write_text(f"extrinsic\n{rows(pose)}\n\nintrinsic\n{rows(k)}\n\n{rows([depths])}\n")


def split(projection):
    k, rotation, centre = cv2.decomposeProjectionMatrix(np.asarray(projection, float)[:3])[:3]
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, -rotation @ (centre[:3, 0] / centre[3, 0])
    return k / k[2, 2], pose


def projections(folder, layout):
    """Each view's 3x4 matrix, for pixel centres at integers, in order of image name."""
    to_integers = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    if layout == "mvsnet":
        return [k @ pose[:3] for k, pose, _ in map(read_cam, sorted(folder.glob("cams/*_cam.txt")))]
    if layout == "idr":
        cameras = np.load(folder / "cameras.npz")
        count = sum(name.startswith("world_mat_") for name in cameras.files)
        return [cameras[f"world_mat_{index}"][:3] for index in range(count)]
    if layout == "colmap":
        images = sorted(pycolmap.Reconstruction(folder / "sparse/0").images.values(), key=lambda image: image.name)
        return [to_integers @ image.camera.calibration_matrix() @ image.cam_from_world().matrix() for image in images]
    return [
        to_integers
        @ np.array([[frame["fl_x"], 0, frame["cx"]], [0, frame["fl_y"], frame["cy"]], [0, 0, 1]])
        @ np.linalg.inv(np.array(frame["transform_matrix"]) @ np.diag([1, -1, -1, 1]))[:3]
        for frame in json.loads((folder / "transforms.json").read_text())["frames"]
    ]


def project(projection, points):
    landed = points @ projection[:, :3].T + projection[:, 3]
    return landed[:, :2] / landed[:, 2:]


def change_cameras(folder, change):
    """Rewrites every camera file below `folder` with `change(index, k, pose)`."""
    for index, path in enumerate(sorted(folder.rglob("pos_*.txt"))):
        k, pose = change(index, *split(np.loadtxt(path)))
        np.savetxt(path, k @ pose[:3])
    for index, path in enumerate(sorted(folder.rglob("0000*.txt"))):
        k, pose, depths = read_cam(path)
        write_cam(path, *change(index, k, pose), depths)
    for path in folder.rglob("cameras*.npz"):
        matrices = dict(np.load(path))
        for name in filter(re.compile(r"world_mat_\d+").fullmatch, list(matrices)):
            k, pose = change(int(name.split("_")[-1]), *split(matrices[name]))
            matrices[name] = np.vstack([k @ pose[:3], [0, 0, 0, 1]])
        np.savez(path, **matrices)
    for path in folder.rglob("*_par.txt"):
        count, *lines = path.read_text().splitlines()
        for index, (name, *words) in enumerate(map(str.split, lines)):
            values, pose = np.array(words, float), np.eye(4)
            pose[:3, :3], pose[:3, 3] = values[9:18].reshape(3, 3), values[18:]
            k, pose = change(index, values[:9].reshape(3, 3), pose)
            lines[index] = f"{name} {rows([[*k.ravel(), *pose[:3, :3].ravel(), *pose[:3, 3]]])}"
        path.write_text("\n".join([count, *lines]))
