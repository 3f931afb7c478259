"""A small sound file of every kind that is parsed. The tests damage them, and the fuzzer starts from them."""

import io
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import cv2
import h5py
import numpy as np
import OpenEXR
import pycolmap
from made_results import write_result
from plyfile import PlyData, PlyElement
from scene_files import BINARY, rows
from scipy.io import savemat

K = np.array([[20.0, 0, 8], [0, 20, 6], [0, 0, 1]])
POSE = np.array([[0.0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]])
DEPTH = np.linspace(1, 9, 12 * 16, dtype="f4").reshape(12, 16)
PHOTO = np.dstack([DEPTH * 9, DEPTH * 19, DEPTH * 28]).astype("u1")

EDGES = [2**bits - less for bits in (8, 16, 31, 32, 63, 64) for less in (1, 0)]
NASTY_WORDS = [str(word).encode() for word in (*EDGES, 0, -1, 1e308, -1e308, 5e-324, 1e-39, "nan", "inf", "é", "null")]
NASTY_WORDS += [np.array(value, kind).tobytes() for value in (0, np.nan, np.inf, 3e38) for kind in ("f4", "f8")]
NASTY_WORDS += [b"\xff" * 8, b"\xff\xff\xff\x7f"]


@dataclass
class Sample:
    reader: str
    file: Path
    scene: Path | None = None

    @property
    def opened(self):
        return self.scene or self.file


def save(path, content):
    """Text, bytes, or an array in the format of the extension."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = cv2.imencode(path.suffix, content)[1].tobytes()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def ply(root):
    plain = [("x", "f4"), ("y", "f4"), ("z", "f4")]
    rich = [(name, "f8") for name in ("x", "y", "z", "nx", "ny", "nz")] + [(c, "u1") for c in ("red", "green", "blue")]
    for index, (fields, faces) in enumerate(
        [(plain, "face"), (rich, "tristrips"), (plain + [("views", "u4", 2)], "a")]
    ):
        vertices, corners = np.ones(9, fields), np.zeros(7, [("vertex_indices", "i4", 3), ("flag", "u1")])
        vertices["x"], corners["vertex_indices"] = np.arange(9), np.arange(7)[:, None] + [0, 1, 2]
        elements = [PlyElement.describe(vertices, "vertex"), PlyElement.describe(corners, faces)]
        for name, form in {"text": {"text": True}, "little": {}, "big": {"byte_order": ">"}}.items():
            PlyData(elements, comments=["a sample"], **form).write(path := root / f"{name}{index}.ply")
            yield Sample("surface", path)


def obj(root):
    plain = "# a sample\no a\nv 0 0 0\nv 1 0 0\nv 1 1e0 0.5\nv 0 1 0 1\nvt 0 0\nf 1 2 3\nf -1/1 -2/1 \\\n -3/1 1/1\n"
    yield Sample("surface", save(root / "plain.obj", plain))
    coloured = "v 0 0 0 1 0 0\r\nv 1 0 0 0 1 0\r\nv 0 1 0 0 0 1\r\n" + "vn 0 0 1\r\n" * 3 + "f 1//1 2//2 3//3\r\n"
    yield Sample("surface", save(root / "coloured.obj", coloured))


def maps(root):
    yield Sample("map", save(root / "grey.pfm", DEPTH[:3, :4]))
    yield Sample("map", save(root / "colour.pfm", np.dstack([DEPTH[:3, :4]] * 3)))
    for name, values in {"rows": DEPTH[:3, :4], "columns": DEPTH[:3, :4, None].astype(">i2", order="F")}.items():
        np.save(path := root / f"{name}.npy", values)
        yield Sample("map", path)
    for name in ("NO", "RLE", "ZIP", "PIZ", "PXR24", "B44"):
        header = {"compression": getattr(OpenEXR, f"{name}_COMPRESSION"), "type": OpenEXR.scanlineimage}
        OpenEXR.File(header, {"Y": DEPTH.round().astype("f2")}).write(str(path := root / f"{name}.exr"))
        yield Sample("map", path)
    for name, pixels in {"a.png": PHOTO, "deep.png": DEPTH.astype("u2"), "a.jpg": PHOTO, "a.ppm": PHOTO[:3]}.items():
        yield Sample("picture", save(root / name, pixels))


def mat(root):
    variables = {"BB": np.array([[0.0, 0, 0], [2, 3, 4]]), "Res": np.ones((1, 1)), "ObsMask": np.ones((3, 4, 5), bool)}
    for packed in (False, True):
        savemat(path := root / f"v5-{packed}.mat", variables | {"note": "a"}, do_compression=packed)
        yield Sample("mat", path)
        with h5py.File(
            buffer := io.BytesIO(), "w", userblock_size=512, libver=("v110", "v110") if packed else None
        ) as file:
            for name, values in variables.items():
                stored = values.T.astype("u1") if values.dtype == bool else values.T
                dataset = file.create_dataset(name, data=stored, compression="gzip" if stored.ndim == 3 else None)
                dataset.attrs["MATLAB_class"] = np.bytes_("logical" if values.dtype == bool else "double")
        content = b"MATLAB 7.3".ljust(124) + b"\0\2IM" + buffer.getvalue()[128:]
        yield Sample("mat", save(root / f"v73-{packed}.mat", content))


def colmap(root):
    files = {
        "cameras": "# two\n1 OPENCV 16 12 20 20 8 6 0.1 0 0 0\n2 OPENCV_FISHEYE 16 12 20 20 8 6 0.1 0 0 0\n",
        "images": "1 1 0 0 0 0 0 0 1 0.png\n8 6 1 3 4 -1\n2 0.6 0.8 0 0 -1 0 0 2 1.png\n4 6 1\n",
        "points3D": "1 0 0 5 255 0 0 0.5 1 0 2 0\n",
    }
    for name, text in files.items():
        save(root / f"txt/sparse/0/{name}.txt", text)
    (root / "bin/sparse/0").mkdir(parents=True)
    pycolmap.Reconstruction(root / "txt/sparse/0").write_binary(root / "bin/sparse/0")
    for form in ("txt", "bin"):
        for name, pixels in {"images/0.png": PHOTO, "images/1.png": PHOTO, "depths/0.pfm": DEPTH}.items():
            save(root / form / name, pixels)
        yield from (Sample("scene", root / f"{form}/sparse/0/{name}.{form}", root / form) for name in files)


def cameras(root):
    np.savez(archive := io.BytesIO(), world_mat_0=K @ POSE[:3], scale_mat_0=np.eye(4), view_id_0=np.zeros((4, 4)))
    frame = {"file_path": "0.png", "depth_file_path": "0.pfm", "transform_matrix": POSE.tolist(), "fl_x": 20, "k1": 0.1}
    shared = {"w": 16, "h": 12, "cx": 8, "cy": 6, "camera_model": "OPENCV", "applied_transform": POSE[:3].tolist()}
    pose = {"extrinsic": POSE.tolist(), "f_x": 20, "f_y": 20, "c_x": 8, "c_y": 6}
    calib = "cam0=[20 0 8; 0 20 6; 0 0 1]\ncam1=[20 0 9; 0 20 6; 0 0 1]\n"
    calib += "doffs=1\nbaseline=5\nwidth=16\nheight=12\nndisp=9\n"
    scenes = {
        "mvsnet": {
            "cams/00000000_cam.txt": f"extrinsic\n{rows(POSE)}\n\nintrinsic\n{rows(K)}\n\n425 2.5 192 935\n",
            "pair.txt": "2\n0\n1 1 2.5\n1\n1 0 2.5\n",
            "depths/00000000.pfm": DEPTH,
        },
        "dtu": {"Calibration/cal18/pos_001.txt": rows(K @ POSE[:3]), "rect_001_3_r5000.png": PHOTO},
        "idr": {"cameras.npz": archive.getvalue(), "image/0.png": PHOTO},
        "nerfstudio": {"transforms.json": json.dumps(shared | {"frames": [frame]}), "0.png": PHOTO, "0.pfm": DEPTH},
        "synth": {"poses/0000.json": json.dumps(pose), "images/0000.png": PHOTO},
        "par": {"a_par.txt": f"1\n0.png {rows([[*K.flat, *POSE[:3, :3].flat, *POSE[:3, 3]]])}\n", "0.png": PHOTO},
        "y2014": {"calib.txt": calib, "im0.png": PHOTO, "im1.png": PHOTO, "disp0GT.pfm": DEPTH},
        "ThirdSize": {"dmin.txt": "200\n", "view1.png": PHOTO, "disp1.png": PHOTO[..., 0]},
    }
    for scene, files in scenes.items():
        for name, content in files.items():
            path = save(root / scene / name, content)
            if not isinstance(content, np.ndarray):
                yield Sample("scene", path, root / scene)
    yield Sample("transform", save(root / "transform.txt", f"# a sample\n{POSE.tolist()}\n"))


def rig(root):
    optics = {"size": {"width": 48, "height": 32}, "focal_px": [20, 20], "centre_px": [8, 6], "distortion": [0.1] * 5}
    position = {"number": 1, "left_from_world": POSE.tolist(), "right_from_world": POSE.tolist()}
    document = {"schema": 1, "left": optics, "right": optics, "positions": [position]}
    yield Sample("rig", save(root / "rig.json", json.dumps(document)))


def tables(root):
    long = "method,scan,metric,value,source,tag:views\n" + "".join(
        f"{method},{scan},{metric},0.{scan}{views},Paper,{views}\n"
        for method in "AB"
        for scan, metric in [(1, "acc"), (1, "comp"), (4, "chamfer")]
        for views in (3, 9)
    )
    wide = 'Accuracy (mm)\nMethod;24;scan37;40;Mean\nA;0,5;**0,6**;-;0,55\n"B; C";1;2 mm;3;2\nCompleteness\nA;1;2;3;2\n'
    by_metric = "|name|representation|scan|acc|comp|overall|\n|-|-|-|-|-|-|\n|A|mesh|1|1|2|1.5|\n|||4|2|3|n/a|\n"
    for name, text in {"long": long, "wide": wide, "by-metric": by_metric}.items():
        yield Sample("table", save(root / f"{name}.csv", text))
    yield Sample("tags", save(root / "tags.csv", "scan\ttype\tshiny\n1\thouse\tno\n4\tfruit\tyes\n"))


def results(root):
    yield Sample("result", write_result(root / "dtu.json", "A", {1: 0.5, 4: 0.7}, {"views": "3"}, points=2))
    pair = root / "scenes/y2014"
    list(cameras(pair.parent))
    cloud = next(ply(root)).file
    for kind, estimate, reference in [
        ("cloud", cloud, cloud),
        ("disparity", pair / "disp0GT.pfm", pair),
        ("depth", save(root / "depths/00000000.pfm", DEPTH * 1.1).parent, pair.parent / "mvsnet"),
        ("images", save(root / "images/0.png", PHOTO // 2).parent, pair.parent / "idr"),
    ]:
        path = root / f"{kind}.json"
        subprocess.run([BINARY, "score", kind, estimate, "--reference", reference, "-o", path], stdout=subprocess.PIPE)
        yield Sample("result", save(path, json.dumps(json.loads(path.read_text()))))


GROUPS = {group.__name__: group for group in (ply, obj, maps, mat, colmap, cameras, rig, tables, results)}
