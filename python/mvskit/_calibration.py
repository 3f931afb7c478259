"""The `capture` commands that concern the cameras."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._call import Path, documents, run
from ._report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import options as o


@documents("capture board")
def capture_board(output: Path, **options: Unpack[o.CaptureBoard]) -> Report:
    """A checkerboard to print at true size, as SVG."""
    return run("capture board", [], options, output=output)


@documents("capture calibrate")
def capture_calibrate(
    left: Path,
    right: Path | None = None,
    *,
    corners: o.Size,
    square: float,
    output: Path,
    **options: Unpack[o.CaptureCalibrate],
) -> Report:
    """One camera or a rigid pair, and its positions, from folders of checkerboard photographs."""
    return run("capture calibrate", [left, right], options, corners=corners, square=square, output=output)


@documents("capture clean")
def capture_clean(images: Path, *, dark: Path, output: Path, **options: Unpack[o.CaptureClean]) -> Report:
    """Removes dark current from a folder of images, and fills their hot and dead pixels."""
    return run("capture clean", [images], options, dark=dark, output=output)


@documents("capture undistort")
def capture_undistort(images: Path, *, rig: Path, output: Path, **options: Unpack[o.CaptureUndistort]) -> Report:
    """Removes a calibrated lens's distortion from a folder of images."""
    return run("capture undistort", [images], options, rig=rig, output=output)
