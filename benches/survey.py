"""Times every command and every Python function at three sizes, beside the floor of its job.

    survey.py FOLDER [--sizes small usual tenfold] [--only TEXT...] [--seed N]

FOLDER keeps the simulated inputs, about 12 GB for all sizes. The floor is the job's files alone: reading the inputs
and writing the outputs, with OpenCV decoding and encoding the images, on all cores. Growth is the CPU time at ten times
the usual size, over that at the usual size: 10 is linear.
"""

import os
import shutil
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import cv2
import measure
import mvskit
import numpy as np
import workloads as w

IMAGES = (".png", ".jpg")
# A run that is shorter than this is repeated, and the best of three is taken.
BRIEF_S = 1.0
OF_ONE_SIZE = ("splits", "demo", "simulate stereo", "capture board")


@dataclass
class Job:
    """A command with its arguments and flags, as its Python function takes them."""

    command: str
    arguments: list[Any]
    flags: dict[str, Any] = field(default_factory=dict)
    reads: Iterable[Path] = ()

    def words(self) -> list[Any]:
        def flag(name: str, value: Any) -> str:
            return f"--{name if self.command == 'dtueval' else name.strip('_').replace('_', '-')}={value}"

        return [*self.command.split(), *self.arguments, *(flag(*item) for item in self.flags.items()), "--quiet"]

    def call(self) -> None:
        getattr(mvskit, self.command.replace(" ", "_"))(*self.arguments, **self.flags)


def commands(i: w.Inputs, out: Path) -> dict[str, Callable[[], Job]]:
    """Each job is built only if it is asked for, as that makes its inputs."""

    def dtu(surface: Path) -> Job:
        dataset = w.table(i.unit)
        return Job("score dtu", [surface], {"dataset": dataset, "scan": 1}, [surface, dataset / "Points"])

    def on_scene(command: str, *more: Path, **flags: Any) -> Job:
        return Job(command, [w.scene(i)], flags, [w.scene(i) / "images", *more])

    def fuse(rule: str, *maps: str) -> Job:
        depths = w.reconstruction(i)
        reads = [depths / name for name in ("depth_est", "confidence", *maps)]
        return on_scene("fuse", *reads, depths=depths, rule=rule, grid="frame", output=out / "cloud.ply")

    def scored(kind: str, estimates: Path, reference: Path, truth: Iterable[Path]) -> Job:
        return Job(f"score {kind}", [estimates], {"reference": reference}, [estimates, *truth])

    def reference() -> Path:
        return w.table(i.unit) / "Points/stl/stl001_total.ply"

    def dtueval() -> Job:
        flags = {"data": w.cloud(i), "scan": 1, "mode": "pcd", "dataset_dir": w.table(i.unit), "vis_out_dir": out}
        return Job("dtueval", [], flags, [w.cloud(i), reference()])

    def simulate(kind: str, **flags: Any) -> Job:
        return Job(f"simulate {kind}", [], {"output": out, "seed": i.seed, **flags})

    def capture(step: str, *inputs: str, **flags: Any) -> Job:
        paths = [w.rig(i) / name for name in inputs]
        dark = [flags["dark"]] if "dark" in flags else []
        return Job(f"capture {step}", paths, {**flags, "output": out}, [*paths, *dark])

    table_size = {"small": "160x120", "usual": "506x380", "tenfold": "1600x1200"}[i.size]
    return {
        "score dtu, cloud": lambda: dtu(w.cloud(i)),
        "score dtu, mesh": lambda: dtu(w.surface(i)),
        "dtueval": dtueval,
        "score cloud": lambda: scored("cloud", w.cloud(i), reference(), [reference()]),
        "score disparity": lambda: scored("disparity", w.disparities(i), w.pairs(i), w.pairs(i).rglob("disp?.png")),
        "score depth": lambda: scored("depth", w.estimates(i) / "depth_est", w.scene(i), [w.scene(i) / "depths"]),
        "score images": lambda: scored("images", w.estimates(i) / "renders", w.scene(i), [w.scene(i) / "images"]),
        "compare": lambda: Job("compare", sorted(w.results(i).iterdir()), {"html": out / "a.html"}, [w.results(i)]),
        "stereo": lambda: Job("stereo", [w.pairs(i)], {"output": out}, w.pairs(i).rglob("view?.png")),
        "reconstruct": lambda: on_scene("reconstruct", scale=0.5, output=out),
        "fuse": lambda: fuse("consensus", "normal"),
        "fuse, mvsnet": lambda: fuse("mvsnet"),
        "fuse, gipuma": lambda: fuse("gipuma", "normal"),
        "mesh": lambda: Job("mesh", [w.cloud(i)], {"output": out / "mesh.ply"}, [w.cloud(i)]),
        "render, mesh": lambda: render(i, w.surface(i), out),
        "render, cloud": lambda: render(i, w.cloud(i), out),
        "info, scene": lambda: Job("info", [w.scene(i)], {}, [w.scene(i) / "cams"]),
        "info, cloud": lambda: Job("info", [w.cloud(i)], {}, [w.cloud(i)]),
        "check": lambda: on_scene("check", w.scene(i) / "depths"),
        "convert": lambda: on_scene("convert", to="colmap", scale=0.5, output=out),
        "convert, mvsnet": lambda: on_scene("convert", w.scene(i) / "depths", to="mvsnet", output=out),
        "splits": lambda: Job("splits", ["mvsnet-test"]),
        "download": lambda: download(i, out),
        "simulate tabletop": lambda: simulate("tabletop", lights=3, size=table_size, spacing=0.4),
        "simulate street": lambda: simulate("street", frames=i.pick(2, 4), size="480x270"),
        "simulate stereo": lambda: simulate("stereo"),
        "simulate rig": lambda: simulate("rig", size=w.RIG_SIZES[i.size], scans=2),
        "capture board": lambda: Job("capture board", [], {"output": out / "board.svg"}),
        "capture patterns": lambda: Job("capture patterns", [], {"size": w.RIG_SIZES[i.size], "output": out}),
        "capture calibrate": lambda: capture("calibrate", "board/left", "board/right", corners="10x7", square=20),
        "capture clean": lambda: capture("clean", "photos", dark=w.rig(i) / "dark/right"),
        "capture undistort": lambda: capture("undistort", "photos", rig=w.rig(i) / "rig.json"),
        "capture decode": lambda: capture("decode", "scans/004/left", projector=w.RIG_SIZES[i.size]),
        "capture scan": lambda: capture("scan", "scans", rig=w.rig(i) / "rig.json", projector=w.RIG_SIZES[i.size]),
        "capture reference": lambda: capture("reference", "clouds"),
        "capture sphere": lambda: Job("capture sphere", [w.rig(i) / "clouds"], {}, [w.rig(i) / "clouds"]),
        "demo": lambda: Job("demo", [], {"output": out}),
    }


def render(i: w.Inputs, surface: Path, out: Path) -> Job:
    flags = {"scene": w.table(i.unit), "scale": 0.5, "output": out}
    return Job("render", [surface], flags, [surface])


def download(i: w.Inputs, out: Path) -> Job:
    flags = {"scan": f"1-{i.copies}", "only": "images", "from_": w.archive(i), "output": out}
    return Job("download", ["dtu"], flags, [w.archive(i)])


def functions(i: w.Inputs) -> dict[str, Callable[[], Callable[[], object]]]:
    """The functions on arrays. The outer call loads the arrays, and only the inner one is timed."""

    def bound(function: Callable[..., object], *arguments: Any, **keywords: Any) -> Callable[[], object]:
        return lambda: function(*arguments, **keywords)

    def points() -> Any:
        return mvskit.read_surface(w.cloud(i)).points

    def grown(pixels: Any) -> Any:
        return np.concatenate([pixels] * i.copies)

    def view() -> Any:
        return mvskit.open(w.scene(i.unit))[0]

    def pair(name: str) -> Any:
        return grown(w.read(w.pairs(i.unit) / "ThirdSize/Scene0" / name))

    def mesh() -> Callable[[], object]:
        cloud = mvskit.read_surface(w.cloud(i))
        return bound(mvskit.mesh, cloud.points, cloud.normals)

    def render_view() -> Callable[[], object]:
        surface = mvskit.read_surface(w.surface(i))
        return bound(mvskit.render_view, surface.points, surface.faces, view())

    def maps(score: Callable[..., object], truth: Any) -> Callable[[], object]:
        return bound(score, cv2.blur(truth, (2, 2)), reference=truth)

    def reference() -> Any:
        return mvskit.read_surface(w.table(i.unit) / "Points/stl/stl001_total.ply").points

    return {
        "score_dtu(array)": lambda: bound(mvskit.score_dtu, points(), dataset=w.table(i.unit), scan=1),
        "Scorer()(array)": lambda: bound(mvskit.Scorer(w.table(i.unit), scan=1), points()),
        "score_cloud(arrays)": lambda: bound(mvskit.score_cloud, points(), reference=reference()),
        "score_disparity(arrays)": lambda: maps(mvskit.score_disparity, pair("disp1.png").astype(np.float32) / 3),
        "score_depth(arrays)": lambda: maps(mvskit.score_depth, grown(view().depth)),
        "score_images(arrays)": lambda: maps(mvskit.score_images, grown(view().image)),
        "stereo(arrays)": lambda: bound(mvskit.stereo, pair("view1.png"), pair("view5.png")),
        "mesh(arrays)": mesh,
        "render_view": render_view,
        "read_surface": lambda: bound(mvskit.read_surface, w.cloud(i)),
        "neighbourhoods": lambda: mvskit.open(w.scene(i)).neighbourhoods,
        "find_scenes": lambda: bound(mvskit.find_scenes, w.pairs(i)),
        "open, and every view": lambda: bound(lambda path: sum(1 for _ in mvskit.open(path)), w.scene(i)),
    }


def files_in(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield from (file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def floor_s(job: Job, out: Path) -> float:
    """The wall time of reading the job's inputs, and of writing again what is in `out`."""
    coded = () if job.command == "download" else IMAGES

    def read(path: Path) -> Any:
        return w.read(path) if path.suffix in coded else np.fromfile(path, np.uint8)

    def reading_s(path: Path) -> float:
        return timed(lambda: read(path)).wall_s

    def writing_s(path: Path) -> float:
        content = read(path)
        path.unlink()
        write = (lambda: cv2.imwrite(str(path), content)) if path.suffix in coded else (lambda: content.tofile(path))
        return timed(write).wall_s

    cores = os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        parts = [*pool.map(reading_s, files_in(job.reads)), *pool.map(writing_s, list(files_in([out])))]
    return max([sum(parts) / cores, *parts])


@dataclass(order=True)
class Cost:
    """What a job took. Functions on arrays have only the first two figures."""

    wall_s: float
    cpu_s: float
    peak_mb: float | None = None
    floor_s: float | None = None
    function_s: float | None = None


def timed(work: Callable[[], object]) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def best(once: Callable[[], Cost], out: Path) -> Cost:
    runs: list[Cost] = []
    while not runs or (len(runs) < 3 and runs[0].wall_s < BRIEF_S):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        runs.append(once())
    return min(runs)


def cost_of(job: Job | Callable[[], object], binary: Path, out: Path, in_python: bool) -> Cost:
    if not isinstance(job, Job):
        return best(lambda: timed(job), out)

    def command() -> Cost:
        run = measure.run(binary, *job.words())
        return Cost(run.wall_s, run.cpu_s, run.peak_mb)

    cost = best(command, out)
    cost.floor_s = floor_s(job, out)
    cost.function_s = best(lambda: timed(job.call), out).wall_s if in_python else None
    return cost


def row(name: str, costs: dict[str, Cost]) -> list[str]:
    small, usual, tenfold = (costs.get(size) for size in w.SIZES)

    def cell(cost: Cost | None, figure: str) -> str:
        value = getattr(cost, figure, None)
        return "" if value is None else f"{value:.0f}" if value >= 10 else f"{value:.{1 if value >= 1 else 3}f}"

    growth = f"{tenfold.cpu_s / usual.cpu_s:.1f}" if usual and tenfold else ""
    at_usual = (cell(usual, figure) for figure in ("wall_s", "function_s", "floor_s", "peak_mb"))
    return [name, cell(small, "wall_s"), *at_usual, cell(tenfold, "wall_s"), cell(tenfold, "peak_mb"), growth]


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=w.SIZES, default=w.SIZES)
    parser.add_argument("--only", nargs="+", default=[""], help="the jobs whose names begin so")
    parser.add_argument("--no-python", action="store_true", help="do not repeat the commands as functions")
    parser.add_argument("--seed", type=int, default=7)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", mvskit.MvskitWarning)
    out = args.folder / "output"
    measured: dict[str, dict[str, Cost]] = {}
    for size in args.sizes:
        inputs = w.Inputs(args.folder, size, args.seed, args.mvskit)
        jobs: dict[str, Callable[[], Job | Callable[[], object]]] = {**commands(inputs, out), **functions(inputs)}
        for name, make in jobs.items():
            if name.startswith(tuple(args.only)) and (size == "usual" or name not in OF_ONE_SIZE):
                cost = cost_of(make(), args.mvskit, out, size == "usual" and not args.no_python)
                measured.setdefault(name, {})[size] = cost
                print(name, size, *(f"{figure:.3f}" for figure in astuple(cost) if figure), file=sys.stderr)
    shutil.rmtree(out, ignore_errors=True)
    header = ["Job", "Small, s", "Usual, s", "In Python, s", "Floor, s", "MB", "Tenfold, s", "MB", "Growth"]
    measure.print_table(header, [row(*item) for item in measured.items()])


if __name__ == "__main__":
    main()
