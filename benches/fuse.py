"""Times `fuse` under each named rule beside the plain NumPy version in tests/, and compares their points.

    fuse.py SCENE DEPTHS

SCENE is in MVSNet's layout with a pair.txt, as `convert --to mvsnet` writes it. DEPTHS is the output of `reconstruct`.
"""

import json
import sys
import tempfile
from pathlib import Path

import measure
import numpy as np

PLAIN = Path(__file__).resolve().parent.parent / "tests/plain_fusion.py"
RULES = ["mvsnet", "casmvsnet", "dynamic", "gipuma", "mvsnet-fusibile"]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("depths", type=Path)
    parser.add_argument("--rules", nargs="+", choices=RULES, default=RULES)
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        cloud, array = Path(name, "cloud.ply"), Path(name, "cloud.npy")
        for rule in args.rules:
            command = ["fuse", args.scene, "--depths", args.depths, "--rule", rule, "-o", cloud, "--json"]
            ours = measure.median_run(args.mvskit, *command)
            plain = measure.run(sys.executable, PLAIN, args.scene, args.depths, rule, array)
            points = [json.loads(ours.stdout)["points"], len(np.load(array))]
            costs = [f"{run.wall_s:.2f} s, {run.cpu_s:.2f} CPU-s, {run.peak_mb:.0f} MB" for run in (ours, plain)]
            rows.append([rule, *costs, f"{plain.wall_s / ours.wall_s:.0f}x", *(f"{count:,}" for count in points)])
    measure.print_table(["rule", "mvskit", "NumPy", "faster", "points", "NumPy's points"], rows)


if __name__ == "__main__":
    main()
