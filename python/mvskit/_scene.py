"""Scenes as sequences of views."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._call import Path, as_json, calling
from ._report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import options as o


class View(dict[str, Any]):
    """One view. Its keys are also attributes, and PyTorch's default collation batches it.

    Attributes:
        id, name, width, height: The view's number in its data set, its image's name and its size.
        K: (3, 3) f64, with pixel centres at integers.
        cam_from_world: (4, 4) f64. The camera looks along +z, with y down.
        image: (H, W, 3) uint8, RGB.
        depth: (H, W) f32: z in the unit of the poses, 0 where unknown and inf for the sky.
        mask: (H, W) bool, true on the object.

    Where the data set has no image, depth or mask, that key is absent and its attribute is None.
    """

    def __getattr__(self, name: str) -> Any:
        if name in self or name in ("image", "depth", "mask"):
            return self.get(name)
        raise AttributeError(name)

    def __repr__(self) -> str:
        entries = (f"{key}={getattr(value, 'shape', value)!r}" for key, value in self.items())
        return f"View({', '.join(entries)})"


class Scene(Sequence[View]):
    """The views of one scene, each loaded when it is indexed. It pickles as its path and options.

    Attributes:
        layout: The layout that was recognised.
        assumptions: What the files do not say, and the reader took for granted or undid.
        ids: Each view's number in its data set.
    """

    def __init__(self, path: Path, scale: float | None = None, **options: Unpack[o.Open]) -> None:
        self._arguments = (os.path.abspath(path), scale, options)
        with calling(options) as call:
            self._scene = _native.Scene(call.work, self._arguments[0], _open_options(options), scale)
        self.layout, self.assumptions, self.ids = self._scene.summary()

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice) -> list[View]: ...
    def __getitem__(self, index: int | slice) -> View | list[View]:
        chosen = range(len(self))[index]
        return self._view(chosen, True) if isinstance(chosen, int) else [self._view(one, True) for one in chosen]

    def cameras(self) -> list[View]:
        """Every view without its pixels."""
        return [self._view(index, False) for index in range(len(self))]

    def neighbourhoods(self) -> list[Report]:
        """Each view's `sources`, as indices and best first, and its `depth_range`, which is None if nothing tells.

        They are found from the images, as `reconstruct` finds them. That loads every image, so keep the result.
        """
        with calling(self._arguments[2]) as call:
            found = self._scene.neighbourhoods(call.work)
        return [Report({"sources": sources, "depth_range": depths}) for sources, depths in found]

    def _view(self, index: int, with_pixels: bool) -> View:
        # A loader's workers are the parallelism; each view takes one thread unless asked otherwise.
        with calling({"threads": self._arguments[2].get("threads") or 1}) as call:
            view = self._scene.view(call.work, index, with_pixels)
        return View(view)

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Scene.__init__(self, state[0], state[1], **state[2])

    def __repr__(self) -> str:
        return f"<mvskit.Scene {self._arguments[0]!r}: {len(self)} views, {self.layout} layout>"


def _open_options(options: o.Open) -> str:
    given: dict[str, Any] = dict(options)
    if given.get("k_size") is not None:
        given["k_size"] = dict(zip(("width", "height"), given["k_size"]))
    return as_json(given)


def open(path: Path, scale: float | None = None, **options: Unpack[o.Open]) -> Scene:
    """Opens the scene at or below `path`, in any layout. `scale` resizes its images, depths and cameras together."""
    return Scene(path, scale, **options)


class FoundScene(Report):
    """A scene's `folder`, `name` and `layout`. It also serves as the folder's path."""

    def __fspath__(self) -> str:
        return str(self["folder"])


def find_scenes(path: Path, **options: Unpack[o.Open]) -> list[FoundScene]:
    """The `folder`, `name` and `layout` of each scene at or below `path`."""
    with calling(options) as call:
        found = _native.find_scenes(call.work, path, _open_options(options))
    return [FoundScene({"folder": folder, "name": name, "layout": layout}) for folder, name, layout in found]
