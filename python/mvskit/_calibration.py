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
