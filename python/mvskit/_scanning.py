"""The `capture` commands that concern structured light."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._call import Path, documents, run
from ._report import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import options as o


@documents("capture patterns")
def capture_patterns(output: Path, *, size: o.Size, **options: Unpack[o.Call]) -> Report:
    """The Gray-code images for a projector, as OpenCV orders them, then white and black."""
    return run("capture patterns", [], options, output=output, size=size)


@documents("capture decode")
def capture_decode(folder: Path, *, projector: o.Size, output: Path, **options: Unpack[o.CaptureDecode]) -> Report:
    """The projector's column and row at each pixel, from one camera's photographs of the patterns."""
    return run("capture decode", [folder], options, projector=projector, output=output)


@documents("capture scan")
def capture_scan(
    scans: Path, *, rig: Path, projector: o.Size, output: Path, **options: Unpack[o.CaptureScan]
) -> Report:
    """A cloud for each position, from two cameras' photographs of the patterns."""
    return run("capture scan", [scans], options, rig=rig, projector=projector, output=output)


@documents("capture reference")
def capture_reference(*clouds: Path, output: Path, **options: Unpack[o.CaptureReference]) -> Report:
    """DTU's reference cloud, observability mask and ground plane, from scanned clouds."""
    return run("capture reference", clouds, options, output=output)


@documents("capture sphere")
def capture_sphere(*clouds: Path, **options: Unpack[o.CaptureSphere]) -> Report:
    """The sphere in each scan of a ball, and how far the points and the centres stray."""
    return run("capture sphere", clouds, options)
