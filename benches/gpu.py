"""Times `reconstruct` on a graphics card, from files to cloud, and compares its cloud with the CPU path's.

    gpu.py SCENE [--gpu N] [--output DIR] [FLAGS OF RECONSTRUCT]

The target is 10 s for the 49 views of a DTU scan at 1600x1200, on an H100-class card with 16 CPU cores. Such a scan
writes 3 GB for each device, so name a folder on the disk that is to be timed. The first run on the card includes
compiling the shaders, which most drivers then cache.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import measure

TARGET_S = 10.0
TARGET_VIEWS = 49


def row(name: str, run: measure.Run) -> list[str]:
    report = json.loads(run.stdout)
    seconds = report["seconds"]
    parts = [seconds["sources"], *seconds["stages"], seconds["fusion"] - seconds["writing"], seconds["writing"]]
    times = [f"{part:.2f}" for part in [run.wall_s, run.wall_s - sum(parts), *parts]]
    return [name, *times, f"{run.cpu_s:.1f}", f"{run.peak_mb:.0f}", f"{report['points']:,}"]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--gpu", type=int, metavar="N", help="which of several cards")
    parser.add_argument("--output", type=Path, metavar="DIR", help="where the temporary results go")
    parser.add_argument("--repeats", type=int, default=3, help="runs on the card")
    parser.add_argument("--dataset", type=Path, metavar="DIR", help="DTU's Points/ and ObsMask/, to score both clouds")
    parser.add_argument("--scan", type=int, default=1, help="the scan's number there")
    args, flags = parser.parse_known_args()

    def report(*words: object) -> Any:
        return json.loads(measure.run(args.mvskit, *words, "--json").stdout)

    with tempfile.TemporaryDirectory(dir=args.output) as name:
        folders = {device: Path(name, device) for device in ("gpu", "cpu")}

        def reconstruct(device: str, *more: object) -> measure.Run:
            shutil.rmtree(folders[device], ignore_errors=True)
            words = [args.scene, "-o", folders[device], "--device", device, *more, *flags, "--json"]
            return measure.run(args.mvskit, "reconstruct", *words)

        which = [] if args.gpu is None else ["--gpu", args.gpu]
        runs = [reconstruct("gpu", *which) for _ in range(max(args.repeats, 1))]
        made = json.loads(runs[0].stdout)
        adapter, views = made["adapter"], len(made["views"])
        print(f"{adapter['name']} ({adapter['backend']}, {adapter['driver']}), {views} views\n", flush=True)
        rows = [row(f"GPU, run {count}", run) for count, run in enumerate(runs, 1)] + [row("CPU", reconstruct("cpu"))]
        stages = [f"stage {count}" for count in range(1, len(made["seconds"]["stages"]) + 1)]
        header = ["", "wall s", "opening", "sources", *stages, "fusing", "writing", "CPU s", "MB", "points"]
        measure.print_table(header, rows)

        clouds = {device: folder / "cloud.ply" for device, folder in folders.items()}
        between = report("score", "cloud", clouds["gpu"], "--reference", clouds["cpu"])
        print("\nDistances between the clouds, in the scene's unit:")
        for label, side in [("GPU to CPU", between["accuracy"]), ("CPU to GPU", between["completeness"])]:
            print(f"  {label}: mean {side['mean']:.4g}, median {side['median']:.4g}")
        if args.dataset:
            against = ["--dataset", args.dataset, "--scan", args.scan]
            gpu, cpu = (report("score", "dtu", cloud, *against)["mean"]["overall"] for cloud in clouds.values())
            print(f"Overall score: GPU {gpu:.4f} mm, CPU {cpu:.4f} mm ({100 * (gpu / cpu - 1):+.1f}%)")

    wall_s = sorted(run.wall_s for run in runs)[len(runs) // 2]
    if adapter["software"] or views != TARGET_VIEWS or flags:
        verdict = "does not apply to this run"
    else:
        verdict = "is met, if the images are 1600x1200" if wall_s <= TARGET_S else "is missed"
    print(f"\nMedian: {wall_s:.2f} s. The target, {TARGET_S:.0f} s for a whole DTU scan on a card, {verdict}.")


if __name__ == "__main__":
    main()
