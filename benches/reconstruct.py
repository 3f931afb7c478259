"""Times and scores `reconstruct` on every kind of scene, beside OpenMVS if it is given.

    reconstruct.py FOLDER --tools DIR --data DIR [--seeds 0 1 2] [--presets default] [--only WORD] [--openmvs BIN]

The scenes are made in FOLDER, and are kept for the next run. The tools are independent of mvskit: render_wild.py,
render_scan.py and middlebury_scan.py make scenes, depth_oracle.py judges a cloud by true depth maps, and
sparse_points.py triangulates the points that OpenMVS starts from. The data folder is that of MVSKIT_TEST_DATA.

BIN is the folder with OpenMVS's InterfaceCOLMAP and DensifyPointCloud. It runs with its defaults, at the images' own
size and with region cropping off. Its sparse points and its import are not timed.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import measure
import panels

PRESETS = ["fast", "default", "accurate", "complete"]


@dataclass
class Case:
    """A scene in MVSNet's layout, and what its cloud is judged by."""

    name: str
    scene: Path
    make: Callable[[], object] = lambda: None
    truth: Path | None = None
    """Cameras with depths or sky masks."""
    tolerance: float = 0.01
    scan: tuple[Path, int] | None = None
    """A data set in DTU's layout, and the scan's number."""
    has_peer: bool = True


def cases(folder: Path, tools: Path, data: Path, seeds: list[int], mvskit: Path) -> Iterator[Case]:
    def tool(name: str, *arguments: object) -> Callable[[], object]:
        return partial(measure.run, sys.executable, tools / name, *arguments)

    for kind in ("square", "street", "room"):
        for seed in seeds:
            root = folder / f"{kind}{seed}"
            make = tool("render_wild.py", root, "--kind", kind, "--seed", seed)
            yield Case(f"{kind} {seed}", root / "scene", make, root / "truth")
    yield Case("Sceaux", data / "wild/sceaux/scene", truth=data / "wild/sceaux/truth")
    halved = ["--scan", 9, "--scale", 0.5, "--to", "mvsnet", "--images", "png", "-o", folder / "scan9"]
    make, coarse = partial(measure.run, mvskit, "convert", data / "dtu/official", *halved), data / "scan9-coarse"
    yield Case("DTU scan 9", folder / "scan9", make, coarse / "truth", 0.005, (coarse, 9))
    for seed in seeds:
        root = folder / f"table{seed}"
        yield Case(f"table top {seed}", root / "scan1", tool("render_scan.py", root, "--seed", seed), scan=(root, 1))
    make = tool("middlebury_scan.py", data / "middlebury2006/FullSize/Bowling2", folder / "bowl")
    yield Case("Bowling2", folder / "bowl/scan1", make, scan=(folder / "bowl", 1))
    for name, stage in panels.TRAPS.items():
        root = folder / "traps" / name
        yield Case(name, root / "scene", partial(stage.write, root), root / "truth", 0.02, has_peer=False)


def openmvs(programs: Path, tools: Path, scene: Path, folder: Path) -> tuple[measure.Run, Path]:
    measure.run(sys.executable, tools / "sparse_points.py", scene, folder)
    measure.run(programs / "InterfaceCOLMAP", "-i", folder, "-o", "scene.mvs", "--image-folder", "images", cwd=folder)
    flags = ["--resolution-level", 0, "--estimate-roi", 0, "--crop-to-roi", 0]
    return measure.run(programs / "DensifyPointCloud", "scene.mvs", *flags, cwd=folder), folder / "scene_dense.ply"


def scores(case: Case, cloud: Path, tools: Path, mvskit: Path) -> list[str]:
    """Wrong and found points in percent, and DTU's overall score in millimetres."""
    wrong = found = overall = ""
    if case.truth:
        oracle = [sys.executable, tools / "depth_oracle.py", cloud, case.truth, "--tolerance", case.tolerance]
        judged = json.loads(measure.run(*oracle).stdout)
        wrong, found = f"{judged['wrong']:.2f}", f"{judged.get('recall', judged.get('covered')):.1f}"
    if case.scan:
        scored = measure.run(mvskit, "score", "dtu", cloud, "--dataset", case.scan[0], "--scan", case.scan[1], "--json")
        overall = f"{json.loads(scored.stdout)['mean']['overall']:.3f}"
    return [wrong, found, overall]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tools", type=Path, required=True, metavar="DIR")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=["default"])
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="the scenes with one in their name")
    parser.add_argument("--openmvs", type=Path, metavar="BIN")
    args = parser.parse_args()

    rows = []
    for case in cases(args.folder, args.tools, args.data, args.seeds, args.mvskit):
        if not any(word in case.name for word in args.only):
            continue
        print(case.name, file=sys.stderr)
        if not case.scene.exists():
            case.make()
        with tempfile.TemporaryDirectory() as name:
            results = {}
            for preset in args.presets:
                flags = ["-o", Path(name, preset), "--preset", preset, "--device", "cpu"]
                results[preset] = (
                    measure.run(args.mvskit, "reconstruct", case.scene, *flags),
                    Path(name, preset, "cloud.ply"),
                )
            if args.openmvs and case.has_peer:
                results["OpenMVS"] = openmvs(args.openmvs.resolve(), args.tools, case.scene, Path(name, "peer"))
            for method, (run, cloud) in results.items():
                ratio = f"{results['OpenMVS'][0].cpu_s / run.cpu_s:.1f}" if "OpenMVS" in results else ""
                costs = [f"{run.wall_s:.1f}", f"{run.cpu_s:.1f}", f"{run.peak_mb:.0f}", ratio]
                rows.append([case.name, method, *scores(case, cloud, args.tools, args.mvskit), *costs])
    header = ["scene", "method", "wrong %", "recall %", "overall mm", "wall s", "CPU s", "MB", "times faster"]
    measure.print_table(header, rows)


if __name__ == "__main__":
    main()
