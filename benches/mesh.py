"""`mvskit mesh` beside Open3D's screened Poisson: time, memory, fit to the points and DTU score.

    mesh.py CLOUD.ply [--depth 11] [--dataset DIR --scan N] [--keep DIR]

The cloud needs normals. mvskit's time covers reading and writing; Open3D's covers only its reconstruction.
For the score both meshes are cut along the same density contour, and no islands are merged.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import measure
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
FIT_POINTS = 200_000


def open3d() -> Any:
    """Imported late, since a child's peak memory starts from its parent's."""
    import open3d  # type: ignore[import-untyped,import-not-found,unused-ignore]

    return open3d


def run_peer(cloud: str, depth: str, out: str) -> None:
    """Runs in a process of its own, so that its memory can be measured."""
    points = open3d().io.read_point_cloud(cloud)
    start, cpu_start = time.perf_counter(), time.process_time()
    mesh, densities = open3d().geometry.TriangleMesh.create_from_point_cloud_poisson(points, depth=int(depth))
    print(json.dumps({"wall_s": time.perf_counter() - start, "cpu_s": time.process_time() - cpu_start}))
    np.savez(
        out, vertices=np.asarray(mesh.vertices), triangles=np.asarray(mesh.triangles), densities=np.asarray(densities)
    )


def cut(vertices: Floats, triangles: Indices, excess: Floats) -> tuple[Floats, Indices]:
    """The part of a mesh on which `excess`, given at the vertices, is not negative."""
    kept = excess[triangles] >= 0
    parts = [triangles[kept.all(1)]]
    for count in (1, 2):
        chosen = kept.sum(1) == count
        odd_one = (kept[chosen] == (count == 1)).argmax(1)
        a, b, c = np.take_along_axis(triangles[chosen], (odd_one[:, None] + np.arange(3)) % 3, 1).T
        on_ab, on_ac = len(vertices) + np.arange(2 * len(a)).reshape(2, -1)
        for end in (b, c):
            share = excess[a] / (excess[a] - excess[end])
            vertices = np.r_[vertices, vertices[a] + share[:, None] * (vertices[end] - vertices[a])]
        parts += [np.c_[a, on_ab, on_ac]] if count == 1 else [np.c_[on_ab, b, c], np.c_[on_ab, c, on_ac]]
    used, corners = np.unique(np.concatenate(parts), return_inverse=True)
    return vertices[used], corners.reshape(-1, 3)


def write_mesh(path: Path, vertices: Floats, triangles: Indices) -> None:
    o3d = open3d()
    mesh = o3d.geometry.TriangleMesh(o3d.utility.Vector3dVector(vertices), o3d.utility.Vector3iVector(triangles))
    o3d.io.write_triangle_mesh(str(path), mesh)


def fit(cloud: Path, vertices: Floats, triangles: Indices) -> list[str]:
    """The mean, median and 99th percentile of the distance from the points to the triangles."""
    o3d = open3d()
    points = np.asarray(o3d.io.read_point_cloud(str(cloud)).points, np.float32)
    points = points[np.random.default_rng(0).permutation(len(points))[:FIT_POINTS]]
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(vertices.astype(np.float32), triangles.astype(np.uint32))
    distances = scene.compute_distance(points).numpy()
    return [f"{value:.4f}" for value in (distances.mean(), *np.percentile(distances, [50, 99]))]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("cloud", type=Path)
    parser.add_argument("--depth", type=int, default=11)
    parser.add_argument("--trim", type=float, nargs="+", default=[8, 9.5], help="the trims to score at")
    parser.add_argument("--dataset", type=Path, help="DTU's scoring files")
    parser.add_argument("--scan", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the meshes; Open3D's run is reused from there")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        stem = f"{args.cloud.stem}-{args.cloud.stat().st_size}-{args.depth}"
        ours, peer, peer_cost = (folder / f"{stem}{end}" for end in (".ply", "-open3d.npz", "-open3d.json"))
        command = [args.mvskit, "mesh", args.cloud, "--depth", args.depth]
        run = measure.median_run(*command, "-o", ours)
        if not peer_cost.exists():
            peer_run = measure.run(sys.executable, __file__, "--peer", args.cloud, args.depth, peer)
            peer_cost.write_text(
                json.dumps(json.loads(peer_run.stdout.splitlines()[-1]) | {"peak_mb": peer_run.peak_mb})
            )
        cost = json.loads(peer_cost.read_text())

        mesh, theirs = open3d().io.read_triangle_mesh(str(ours)), dict(np.load(peer))
        rows = []
        for name, wall_s, cpu_s, peak_mb, vertices, triangles in [
            ("mvskit", run.wall_s, run.cpu_s, run.peak_mb, np.asarray(mesh.vertices), np.asarray(mesh.triangles)),
            ("Open3D", cost["wall_s"], cost["cpu_s"], cost["peak_mb"], theirs["vertices"], theirs["triangles"]),
        ]:
            figures = [f"{wall_s:.2f}", f"{cpu_s:.2f}", f"{peak_mb:.0f}", str(len(triangles))]
            rows.append([name, *figures, *fit(args.cloud, vertices, triangles)])
        measure.print_table(["", "wall s", "CPU s", "peak MB", "triangles", "fit: mean", "median", "99%"], rows)

        if args.dataset:
            rows = []
            for trim in args.trim:
                trimmed = {name: folder / f"{stem}-{name}-{trim}.ply" for name in ("mvskit", "Open3D")}
                measure.run(*command, "--trim", trim, "--island-ratio", 0, "-o", trimmed["mvskit"])
                write_mesh(trimmed["Open3D"], *cut(theirs["vertices"], theirs["triangles"], theirs["densities"] - trim))
                for name, path in trimmed.items():
                    scored = measure.run(
                        args.mvskit, "score", "dtu", path, "--dataset", args.dataset, "--scan", args.scan, "--json"
                    )
                    mean = json.loads(scored.stdout)["mean"]
                    rows.append(
                        [name, str(trim), *(f"{mean[key]:.4f}" for key in ("accuracy", "completeness", "overall"))]
                    )
            print()
            measure.print_table(["", "trim", "accuracy", "completeness", "overall"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        run_peer(*sys.argv[2:])
    else:
        main()
