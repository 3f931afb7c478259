"""Times and scores `reconstruct`, beside OpenMVS if it is given.

    reconstruct.py DATASET [--presets default fast] [--openmvs BIN --sparse MODEL]

DATASET holds scan1/ in MVSNet's layout, and Points/ and ObsMask/ in DTU's. BIN is the folder with OpenMVS's
InterfaceCOLMAP and DensifyPointCloud, and MODEL is a sparse COLMAP model of the same images, which OpenMVS needs.
OpenMVS runs with its defaults, at the images' own size and with region cropping off. Its import is not timed.
"""

import json
import shutil
import tempfile
from pathlib import Path

import measure

PRESETS = ["fast", "default", "accurate", "complete"]


def openmvs(programs: Path, images: Path, sparse: Path, folder: Path) -> tuple[measure.Run, Path]:
    shutil.copytree(images, folder / "images", copy_function=shutil.copyfile)
    shutil.copytree(sparse, folder / "sparse", copy_function=shutil.copyfile)
    measure.run(programs / "InterfaceCOLMAP", "-i", folder, "-o", "scene.mvs", "--image-folder", "images", cwd=folder)
    flags = ["--resolution-level", 0, "--estimate-roi", 0, "--crop-to-roi", 0]
    return measure.run(programs / "DensifyPointCloud", "scene.mvs", *flags, cwd=folder), folder / "scene_dense.ply"


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=["default"])
    parser.add_argument("--openmvs", type=Path, metavar="BIN")
    parser.add_argument("--sparse", type=Path, metavar="MODEL")
    args = parser.parse_args()
    if (args.openmvs is None) != (args.sparse is None):
        parser.error("--openmvs and --sparse go together")

    def row(name: str, run: measure.Run, cloud: Path) -> list[str]:
        scored = measure.run(args.mvskit, "score", "dtu", cloud, "--dataset", args.dataset, "--scan", 1, "--json")
        scan = json.loads(scored.stdout)["scans"][0]
        scores = [scan["accuracy"]["mean"], scan["completeness"]["mean"], scan["overall"]]
        costs = [f"{run.wall_s:.1f}", f"{run.cpu_s:.1f}", f"{run.peak_mb:.0f}", f"{scan['points']['input']:,}"]
        return [name, *costs, *(f"{score:.3f}" for score in scores)]

    rows, scene = [], args.dataset / "scan1"
    for preset in args.presets:
        with tempfile.TemporaryDirectory() as name:
            run = measure.run(args.mvskit, "reconstruct", scene, "-o", name, "--preset", preset)
            rows.append(row(f"mvskit {preset}", run, Path(name, "cloud.ply")))
    if args.openmvs:
        with tempfile.TemporaryDirectory() as name:
            rows.append(row("OpenMVS", *openmvs(args.openmvs.resolve(), scene / "images", args.sparse, Path(name))))
    measure.print_table(["", "wall s", "CPU s", "MB", "points", "accuracy", "completeness", "overall"], rows)


if __name__ == "__main__":
    main()
