"""Time and memory of reading clouds and meshes, beside Open3D.

Build the reader first: cargo build --release -p mvskit-io --example read_surface
"""

import sys
from pathlib import Path

import measure

OPEN3D = """
import sys, time, open3d
start = time.perf_counter()
if sys.argv[2] == "0":
    counts = len(open3d.io.read_point_cloud(sys.argv[1]).points), 0
else:
    mesh = open3d.io.read_triangle_mesh(sys.argv[1])
    counts = len(mesh.vertices), len(mesh.triangles)
print(*counts, time.perf_counter() - start)
"""


def row(path: Path, reader: str, run: measure.Run) -> list[str]:
    vertices, triangles, seconds = run.stdout.split()[-3:]
    return [path.name, reader, vertices, triangles, f"{float(seconds):.3f}", f"{run.peak_mb:.0f}"]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="PLY or OBJ files")
    parser.add_argument("--python", type=Path, default=sys.executable, help="an interpreter that has open3d")
    arguments = parser.parse_args()
    rows = []
    for path in arguments.files:
        ours = measure.median_run(arguments.mvskit.parent / "examples/read_surface", path)
        peer = measure.run(arguments.python, "-c", OPEN3D, path, ours.stdout.split()[1])
        rows += [row(path, "mvskit", ours), row(path, "Open3D", peer)]
    measure.print_table(["file", "reader", "vertices", "triangles", "reading, s", "process, MB"], rows)


if __name__ == "__main__":
    main()
