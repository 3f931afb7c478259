"""`mvskit render` beside Open3D's RaycastingScene, on a mesh and a scene in MVSNet's layout.

Both read the mesh, cast every pixel of every camera, and write depth maps and masks. Open3D runs in this process,
so its import is not counted, and its casting is also timed alone. Errors are against the scene's `depths/`, or
against Open3D's where there are none, at pixels whose eight neighbours are within 2 mm of them.
"""

import resource
import tempfile
import time
from pathlib import Path

import cv2
import measure
import numpy as np
from numpy.typing import NDArray


def read_depth(path: Path) -> NDArray[np.float32]:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), np.float32)


def run_open3d(mesh_path: Path, scene: Path, output: Path, size: tuple[int, int]) -> tuple[float, float, float]:
    """The wall and CPU seconds of the whole job, and the wall seconds of building and casting."""
    import open3d as o3d  # Late, as a child process inherits this one's peak memory.

    start, start_cpu = time.perf_counter(), time.process_time()
    mesh = o3d.t.io.read_triangle_mesh(str(mesh_path))
    caster = o3d.t.geometry.RaycastingScene()
    caster.add_triangles(mesh)
    casting_s = 0.0
    for camera in sorted((scene / "cams").glob("*_cam.txt")):
        words = camera.read_text().split()
        extrinsic, intrinsics = np.array(words[1:17], float).reshape(4, 4), np.array(words[18:27], float).reshape(3, 3)
        intrinsics[:2, 2] += 0.5  # Open3D's pixel centres are at half-integers.
        rays = caster.create_rays_pinhole(
            o3d.core.Tensor.from_numpy(intrinsics), o3d.core.Tensor.from_numpy(extrinsic), *size
        )
        before = time.perf_counter()
        depth = caster.cast_rays(rays)["t_hit"].numpy()
        casting_s += time.perf_counter() - before
        mask = np.isfinite(depth)
        cv2.imwrite(str(output / f"{camera.name[:8]}.pfm"), np.where(mask, depth, 0))
        cv2.imwrite(str(output / f"{camera.name[:8]}.png"), mask.view(np.uint8) * 255)
    return time.perf_counter() - start, time.process_time() - start_cpu, casting_s


def errors(folder: Path, truth: Path) -> list[str]:
    """The largest error away from silhouettes, the pixels there that are off by over 0.01 mm, and those that leak."""
    largest, off, leaks = 0.0, 0, 0
    for path in sorted(truth.glob("*.pfm")):
        exact, depth, window = read_depth(path), read_depth(folder / path.name), np.ones((3, 3), np.uint8)
        smooth = (exact > 0) & (cv2.dilate(exact, window) - exact < 2) & (exact - cv2.erode(exact, window) < 2)
        error = np.abs(depth - exact)[smooth]
        largest, off = max(largest, float(error.max())), off + int((error > 0.01).sum())
        leaks += int(((depth == 0) | (depth > exact + 2))[smooth].sum())
    return [f"{largest:.4f}", str(off), str(leaks)]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("mesh", type=Path)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as ours_name, tempfile.TemporaryDirectory() as theirs_name:
        ours, theirs = Path(ours_name), Path(theirs_name)
        command = [args.mvskit, "render", args.mesh, "--scene", args.scene, "-o", ours, "--no-normals"]
        run = measure.median_run(*command, repeats=args.repeats)
        height, width = read_depth(next(ours.glob("*.pfm"))).shape
        runs = sorted(run_open3d(args.mesh, args.scene, theirs, (width, height)) for _ in range(args.repeats))
        wall_s, cpu_s, casting_s = runs[args.repeats // 2]
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * measure.RSS_UNIT_BYTES / 1e6
        truth = args.scene / "depths" if (args.scene / "depths").is_dir() else theirs
        measure.print_table(
            ["", "wall s", "CPU s", "largest error mm", "over 0.01 mm", "leaks"],
            [
                ["mvskit", f"{run.wall_s:.2f}", f"{run.cpu_s:.2f}", *errors(ours, truth)],
                ["Open3D", f"{wall_s:.2f}", f"{cpu_s:.2f}", *errors(theirs, truth)],
                ["Open3D, casting alone", f"{casting_s:.2f}", "", "", "", ""],
            ],
        )
        print(f"Peak memory, Python's included for Open3D: {run.peak_mb:.0f} MB and {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
