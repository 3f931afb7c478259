"""Time culling and scoring a split of 15 meshes, each with 49 full-size masks.

    python benches/cull_split.py MESH --dataset DIR --cameras cameras.npz

MESH is scan 1's of DIR, in millimetres. It stands in for every scan of the IDR split. The masks are its outline in
each of the cameras, less a margin.
"""

import json
import shutil
import tempfile
from pathlib import Path

import cv2
import measure
import numpy as np
from plyfile import PlyData  # type: ignore[import-untyped]


def write_scene(folder: Path, mesh: Path, cameras: Path) -> None:
    vertex = PlyData.read(mesh, known_list_len={"face": {"vertex_indices": 3}})["vertex"]
    points = np.stack([vertex["x"], vertex["y"], vertex["z"], np.ones(len(vertex))])[:, ::20]
    (folder / "mask").mkdir(parents=True)
    shutil.copyfile(cameras, folder / "cameras.npz")
    for view in range(49):
        x, y, z = np.load(cameras)[f"world_mat_{view}"][:3] @ points
        pixels = np.c_[x / z, y / z]
        outline = cv2.convexHull((0.7 * pixels + 0.3 * pixels.mean(0)).astype(np.int32))
        mask = cv2.fillConvexPoly(np.zeros((1200, 1600, 3), np.uint8), outline, (255, 255, 255))
        cv2.imwrite(str(folder / f"mask/{view:03}.png"), mask)


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("mesh", type=Path)
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--cameras", type=Path, required=True)
    parser.add_argument("--presets", nargs="+", default=["2dgs"])
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_scene(root / "scene", args.mesh, args.cameras)
        for scan in json.loads(measure.run(args.mvskit, "splits", "idr", "--json").stdout)["scans"]:
            links = {
                f"meshes/scan{scan}.ply": args.mesh,
                f"data/scan{scan}": root / "scene",
                f"DTU/Points/stl/stl{scan:03}_total.ply": args.dataset / "Points/stl/stl001_total.ply",
                f"DTU/ObsMask/ObsMask{scan}_10.mat": args.dataset / "ObsMask/ObsMask1_10.mat",
                f"DTU/ObsMask/Plane{scan}.mat": args.dataset / "ObsMask/Plane1.mat",
            }
            for link, target in links.items():
                (root / link).parent.mkdir(parents=True, exist_ok=True)
                (root / link).symlink_to(target.resolve())
        for preset in args.presets:
            flags = ["--dataset", root / "DTU", "--split", "idr", "--masks", root / "data", "--cull", preset, "--json"]
            run = measure.run(args.mvskit, "score", "dtu", root / "meshes", *flags, "-o", root / f"{preset}.json")
            result = json.loads(run.stdout)
            before, after = result["scans"][0]["culling"]["triangles"]
            figures = [f"{after:,} of {before:,}", f"{result['mean']['overall']:.4f}"]
            rows.append([preset, f"{run.wall_s:.1f}", f"{run.peak_mb:.0f}", *figures])
    measure.print_table(["preset", "wall s", "peak MB", "triangles kept", "overall mm"], rows)


if __name__ == "__main__":
    main()
