"""The other commands. Given paths, each does what the command does. Given arrays, it gives arrays or figures back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from . import _arrays, _native
from ._arrays import Array
from ._batch import gather
from ._call import Path, as_json, calling, documents, is_path, run
from ._errors import MvskitError, OptionError
from ._report import Report
from ._scene import find_scenes

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import options as o


def _array_settings(options: Mapping[str, Any], *allowed: str) -> dict[str, Any]:
    """The options that apply to arrays. Those about files must not be passed over in silence."""
    for name in options:
        if name not in (*allowed, "threads", "progress"):
            raise TypeError(f"with arrays there is no option `{name}`. There are: {', '.join([*allowed, 'threads'])}")
    return dict(options)


@documents("demo")
def demo(**options: Unpack[o.Demo]) -> Report:
    """Simulates a scan, reconstructs it, scores it and writes the report page."""
    return run("demo", [], options)


@documents("dtueval")
def dtueval(**options: Unpack[o.Dtueval]) -> Report:
    """DTUeval-python's options and files. The result has `mean_d2s`, `mean_s2d` and `overall`."""
    return run("dtueval", [], options)


@documents("score disparity")
def score_disparity(
    estimate: Path | Array,
    *,
    reference: Path | Array,
    visible: Array | None = None,
    **options: Unpack[o.ScoreDisparity],
) -> Report:
    """Middlebury's errors. Arrays are (H, W) in pixels, not finite where unknown; `visible` marks the non-occluded."""
    if is_path(estimate) and visible is None:
        return run("score disparity", [estimate], options, reference=_path("reference", reference))
    maps = _arrays.float_map("estimate", estimate), _arrays.float_map("reference", reference)
    mask = None if visible is None else _arrays.checked("visible", visible, maps[1].shape, "b", "?").view("u1")
    with calling(_array_settings(options)) as call:
        return Report(json.loads(_native.score_disparity(call.work, *maps, mask)))


@documents("score depth")
def score_depth(estimate: Path | Array, *, reference: Path | Array, **options: Unpack[o.ScoreDepth]) -> Report:
    """Depth-map errors. Arrays are (H, W): 0 or NaN where unknown, and inf for the sky."""
    if is_path(estimate):
        return run("score depth", [estimate], options, reference=_path("reference", reference))
    maps = _arrays.float_map("estimate", estimate), _arrays.float_map("reference", reference)
    settings = as_json(_array_settings(options, "inverse", "align", "thresholds"))
    with calling(options) as call:
        return Report(json.loads(_native.score_depth(call.work, *maps, settings)))


@documents("score images")
def score_images(
    renders: Path | Array, *, reference: Path | Array, mask: Array | None = None, **options: Unpack[o.ScoreImages]
) -> Report:
    """PSNR and SSIM. Arrays are one (H, W, 3) image each, uint8 or from 0 to 1; `mask` is (H, W) bool."""
    if is_path(renders) and mask is None:
        return run("score images", [renders], options, reference=_path("reference", reference))
    images = _arrays.levels("renders", renders), _arrays.levels("reference", reference)
    if mask is not None:
        mask = _arrays.checked("mask", mask, images[1].shape[:2], "b", "f4")[..., None].repeat(3, axis=2)
    protocol = json.dumps(_array_settings(options, "protocol").get("protocol") or "plain")
    with calling(options) as call:
        return Report(json.loads(_native.score_image(call.work, *images, mask, protocol)))


def _path(name: str, value: Any) -> Any:
    if value is not None and not is_path(value):
        raise TypeError(f"`{name}` is a {type(value).__name__}; expected a path, like the first argument")
    return value


@documents("compare")
def compare(*results: Path, **options: Unpack[o.Compare]) -> Report:
    """Tables, significance and the HTML page, from saved results and CSV files of published figures."""
    return run("compare", [_path("results", result) for result in results], options)


@documents("stereo")
def stereo(left: Path | Array, right: Path | Array | None = None, **options: Unpack[o.Stereo]) -> Report:
    """Disparity of a rectified pair, a Middlebury scene or a folder of them.

    Two uint8 arrays, (H, W, 3) or (H, W), give `.disparity`, and `.confirmed` where it was matched, not filled in.
    """
    if is_path(left):
        return run("stereo", [left, _path("right", right)], options)
    settings = _array_settings(options, "preset", "range")
    if settings.get("range") is not None:
        settings["range"] = dict(zip(("min", "max"), settings["range"]))
    pair = _arrays.photograph("left", left), _arrays.photograph("right", right)
    with calling(options) as call:
        return Report(dict(_native.stereo(call.work, *pair, as_json(settings))))


@documents("reconstruct")
def reconstruct(scene: Path, *, output: Path, **options: Unpack[o.Reconstruct]) -> Report:
    """Depth maps and a fused cloud, from images and cameras."""
    return run("reconstruct", [scene], options, output=output)


def reconstruct_all(root: Path, *, output: Path, executor: Executor, **options: Unpack[o.Reconstruct]) -> list[Report]:
    """Reconstructs each scene below `root` into `output/NAME`, as one task of `executor` each.

    The workers must see the same files. If some scenes fail, the others are finished before the error is raised.
    """
    if options.get("shard"):
        raise OptionError("an executor makes its own shards. Leave out `shard`")
    chosen: Any = {key: options.get(key) for key in ("scan", "layout")}
    count = len(find_scenes(root, **chosen))
    tasks = [(run, "reconstruct", [root], {**options, "output": output, "shard": (k, count)}) for k in range(count)]
    finished = gather(executor, tasks)
    failures = [str(failure) for failure in finished if isinstance(failure, MvskitError)]
    if failures:
        raise MvskitError("\n".join(failures))
    return [scene for shard in finished for scene in shard.scenes]


@documents("fuse")
def fuse(scene: Path, *, depths: Path, output: Path, **options: Unpack[o.Fuse]) -> Report:
    """Fuses anyone's depth maps into one cloud."""
    return run("fuse", [scene], options, depths=depths, output=output)


@documents("mesh")
def mesh(
    cloud: Path | Array, normals: Array | None = None, colors: Array | None = None, **options: Unpack[o.Mesh]
) -> Report:
    """A screened Poisson mesh. (N, 3) arrays give `.points`, `.faces` and, with uint8 `colors`, `.colors`."""
    if is_path(cloud) and normals is None and colors is None:
        return run("mesh", [cloud], options)
    points = _arrays.points("cloud", cloud)
    normals = None if normals is None else _arrays.checked("normals", normals, points.shape, "f", "f4")
    colors = None if colors is None else _arrays.checked("colors", colors, points.shape, "u", "u1")
    with calling(options) as call:
        return Report(dict(_native.mesh(call.work, points, normals, colors, as_json(options))))


@documents("render")
def render(surface: Path, *, scene: Path, output: Path, **options: Unpack[o.Render]) -> Report:
    """Depth, normal and mask files for each camera of a scene, from a mesh or a cloud."""
    return run("render", [_path("surface", surface)], options, scene=scene, output=output)


def render_view(points: Array, faces: Array | None, view: Mapping[str, Any]) -> Report:
    """`.depth` and `.normal` of a mesh or a cloud, for a view with `K`, `cam_from_world`, `width` and `height`."""
    k = _arrays.checked("K", view["K"], (3, 3), "f", "f8").ravel().tolist()
    pose = _arrays.checked("cam_from_world", view["cam_from_world"], (4, 4), "f", "f8").ravel().tolist()
    arrays = _arrays.surface("points", points, faces)
    with calling({}) as call:
        return Report(dict(_native.render(call.work, arrays, k, pose, [view["width"], view["height"]])))


def read_surface(path: Path) -> Report:
    """The `.points` and `.faces` of a PLY or OBJ file, and its `.normals` and `.colors` if it has them."""
    with calling({}) as call:
        return Report(dict(_native.read_surface(call.work, path)))


@documents("info")
def info(path: Path, **options: Unpack[o.Open]) -> Report:
    """What a folder or file is, and what is assumed in reading it."""
    return run("info", [path], options)


@documents("check")
def check(scene: Path, **options: Unpack[o.Open]) -> Report:
    """Whether a scene's cameras, images, masks and depths agree. If not, the error's `.result` is the report."""
    return run("check", [scene], options)


@documents("convert")
def convert(scene: Path, *, to: str, output: Path, **options: Unpack[o.Convert]) -> Report:
    """Writes a scene in another layout, resized or cropped."""
    return run("convert", [scene], options, to=to, output=output)


@documents("splits")
def splits(name: str | None = None, *, leakage: Iterable[str | Iterable[int]] | None = None) -> Report:
    """DTU's scan lists, or with `leakage=(train, test)` what two of them share."""
    return run("splits", [name], {}, leakage=leakage)


@documents("download")
def download(dataset: str, **options: Unpack[o.Download]) -> Report:
    """Fetches only the files of `dtu`, `middlebury2006` or `mvs-synth` that a job needs."""
    return run("download", [dataset], options)


@documents("simulate tabletop")
def simulate_tabletop(output: Path, **options: Unpack[o.SimulateTabletop]) -> Report:
    """A synthetic scan in DTU's layout, with its reference."""
    return run("simulate tabletop", [], options, output=output)


@documents("simulate street")
def simulate_street(output: Path, **options: Unpack[o.SimulateStreet]) -> Report:
    """Synthetic street sequences in MVS-Synth's layout."""
    return run("simulate street", [], options, output=output)


@documents("simulate stereo")
def simulate_stereo(output: Path, **options: Unpack[o.SimulateStereo]) -> Report:
    """A synthetic scene in Middlebury 2006's layout."""
    return run("simulate stereo", [], options, output=output)


@documents("simulate rig")
def simulate_rig(output: Path, **options: Unpack[o.SimulateRig]) -> Report:
    """The raw photographs of a structured-light rig, for the `capture` functions."""
    return run("simulate rig", [], options, output=output)
