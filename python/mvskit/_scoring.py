"""Scoring clouds and meshes."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

from . import _arrays, _native
from ._arrays import Array
from ._batch import gather
from ._call import Path, calling, command_line, documents, is_path, run_as
from ._errors import MvskitError, OptionError
from ._report import DtuResult, Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import options as o


class Scorer:
    """One DTU scan's reference and its search index, kept for many scores, as during training.

    Args:
        dataset: DTU's folder, or any folder near its ObsMask and Points.
        scan: The scan's number.
        options: Those of `score_dtu`. Each call may override them.
    """

    def __init__(self, dataset: Path, scan: int, **options: Unpack[o.Scorer]) -> None:
        self._arguments = (os.path.abspath(dataset), scan, options)
        with calling(options) as call:
            self._scan = _native.Scan(call.work, self._arguments[0], scan, not options.get("no_plane"))

    def score(self, surface: Path | Array, faces: Array | None = None, **options: Unpack[o.Scorer]) -> DtuResult:
        """Scores a file, or points of shape (N, 3) in millimetres with optional triangles of shape (M, 3)."""
        dataset, scan, kept = self._arguments
        for name in {"dataset", "scan", "split", "pattern", "shard"} & {*kept, *options}:
            raise TypeError(f"a Scorer is for one scan, and has no option `{name}`")
        merged = {**kept, **options, "dataset": dataset, "scan": scan}
        words = command_line("score dtu", ["-"], merged)
        given = _file_or_arrays("surface", surface, faces) or surface
        with calling(merged, DtuResult) as call:
            self._scan.score(call.work, words, given)
        return call.report(DtuResult)

    __call__ = score

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Scorer.__init__(self, state[0], state[1], **state[2])

    def __repr__(self) -> str:
        return f"Scorer({self._arguments[0]!r}, scan={self._arguments[1]})"


def _file_or_arrays(name: str, surface: Path | Array, faces: Array | None) -> tuple[Any, Any] | None:
    """The checked arrays, or None for a file."""
    if not is_path(surface):
        return _arrays.surface(name, surface, faces)
    if faces is not None:
        raise OptionError(f"`{name}` is a file, which has its own faces. Give arrays, or no faces")
    return None


@documents("score dtu")
def score_dtu(
    surface: Path | Sequence[Path] | Array,
    faces: Array | None = None,
    *,
    dataset: Path,
    executor: Executor | None = None,
    **options: Unpack[o.ScoreDtu],
) -> DtuResult:
    """Accuracy and completeness on DTU, in millimetres.

    Args:
        surface: Files or folders; or points of shape (N, 3), f32 or f64, which need `scan`.
        faces: Triangles of shape (M, 3), if the points are a mesh's vertices.
        executor: Scores each scan as a task of its own. The workers must see the same files.

    If one scan of several fails, the error's `.result` holds the others.
    """
    paths = [surface] if is_path(surface) else surface
    if not (isinstance(paths, (list, tuple)) and all(map(is_path, paths))):
        rest: dict[str, Any] = dict(options)
        scan, arrays = rest.pop("scan", None), _arrays.surface("surface", surface, faces)
        if not hasattr(scan, "__index__"):
            raise OptionError("an array has no name to tell its scan by. Give scan=N")
        return Scorer(dataset, scan, **rest).score(*arrays)
    _file_or_arrays("surface", "", faces)
    given = {**options, "dataset": dataset}
    return _score_on(executor, paths, given) if executor else run_as(DtuResult, "score dtu", paths, given)


def _score_shard(paths: Sequence[Path], options: dict[str, Any]) -> bytes:
    """The shard's result as JSON, also if its scan failed. The saved one has the error samples too."""
    try:
        result: Report = run_as(DtuResult, "score dtu", paths, options)
    except MvskitError as error:
        if error.result is None:
            raise
        return json.dumps(error.result).encode()
    if options.get("output") is None:
        return json.dumps(result).encode()
    with open(options["output"], "rb") as file:
        return file.read()


def _score_on(executor: Executor, paths: Sequence[Path], options: dict[str, Any]) -> DtuResult:
    if options.get("shard"):
        raise OptionError("an executor makes its own shards. Give `executor` or `shard`, not both")
    with calling(options) as call:
        scans = _native.dtu_scans(call.work, command_line("score dtu", paths, options))
    output = options.get("output")

    def task(index: int, scan: int) -> tuple[Any, ...]:
        # Each scan keeps its own file, so that a second run resumes.
        part = output and os.path.join(f"{os.fspath(output)}.parts", f"scan{scan}.json")
        return _score_shard, paths, {**options, "shard": (index, len(scans)), "output": part}

    shards = gather(executor, [task(*item) for item in enumerate(scans)])
    for shard in shards:
        if isinstance(shard, MvskitError):
            raise shard
    with calling(options, DtuResult) as call:
        _native.merge_dtu(call.work, shards, output)
    return call.report(DtuResult)


@documents("score cloud")
def score_cloud(
    surface: Path | Array,
    faces: Array | None = None,
    *,
    reference: Path | Array,
    reference_faces: Array | None = None,
    **options: Unpack[o.ScoreCloud],
) -> Report:
    """Chamfer distance, precision, recall and F-score of any two surfaces, each a file or arrays."""
    ours, theirs = _file_or_arrays("surface", surface, faces), _file_or_arrays("reference", reference, reference_faces)
    words = command_line(
        "score cloud", ["-" if ours else surface], {**options, "reference": "-" if theirs else reference}
    )
    with calling(options) as call:
        _native.score_cloud(call.work, words, ours, theirs)
    return call.report(Report)
