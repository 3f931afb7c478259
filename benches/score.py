"""Time `mvskit score dtu` beside DTUeval-python, on the same files in one run.

    python benches/score.py SURFACE... --dataset DIR --scan N [--peer path/to/DTUeval-python]

The peer needs open3d, scikit-learn and tqdm. On 25 million points it takes minutes and 9 GB.
"""

import json
import sys
import tempfile
from pathlib import Path

import measure


def row(surface: Path, program: str, run: measure.Run, accuracy: float, completeness: float, ratio: str) -> list[str]:
    cost = [f"{run.wall_s:.2f}", f"{run.cpu_s:.2f}", f"{run.peak_mb:.0f}"]
    return [surface.name, program, *cost, f"{accuracy:.4f}", f"{completeness:.4f}", ratio]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("surfaces", type=Path, nargs="+")
    parser.add_argument("--dataset", type=Path, required=True)
    parser.add_argument("--scan", type=int, required=True)
    parser.add_argument("--peer", type=Path, help="a checkout of jzhangbs/DTUeval-python")
    args = parser.parse_args()

    rows = []
    for surface in args.surfaces:
        command = [args.mvskit, "score", "dtu", surface, "--dataset", args.dataset, "--scan", args.scan, "--json"]
        ours = {name: measure.median_run(*command, "--protocol", name) for name in ("official", "dtueval-python")}
        scans = {name: json.loads(run.stdout)["scans"][0] for name, run in ours.items()}
        peer = None
        if args.peer:
            mode = "mesh" if scans["official"]["representation"] == "mesh" else "pcd"
            with tempfile.TemporaryDirectory() as folder:
                flags = ["--data", surface, "--scan", args.scan, "--mode", mode, "--dataset_dir", args.dataset]
                peer = measure.run(sys.executable, args.peer / "eval.py", *flags, "--vis_out_dir", folder)
            accuracy, completeness, _ = map(float, peer.stdout.splitlines()[-1].split())
            rows.append(row(surface, "DTUeval-python", peer, accuracy, completeness, "1x"))
        for name, run in ours.items():
            means = [scans[name][side]["mean"] for side in ("accuracy", "completeness")]
            ratio = f"{peer.wall_s / run.wall_s:.0f}x" if peer else ""
            rows.append(row(surface, f"mvskit, {name}", run, means[0], means[1], ratio))
    header = ["input", "program", "wall s", "CPU s", "peak MB", "accuracy mm", "completeness mm", "speed"]
    measure.print_table(header, rows)


if __name__ == "__main__":
    main()
