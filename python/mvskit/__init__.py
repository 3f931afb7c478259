"""Open, reconstruct and score multi-view stereo benchmarks.

Each command of the `mvskit` program is a function here, and its flags are keyword arguments.
"""

from . import _native, options
from ._calibration import capture_board, capture_calibrate, capture_clean, capture_undistort
from ._commands import (
    check,
    compare,
    convert,
    demo,
    download,
    dtueval,
    fuse,
    info,
    mesh,
    read_surface,
    reconstruct,
    reconstruct_all,
    render,
    render_view,
    score_depth,
    score_disparity,
    score_images,
    simulate_rig,
    simulate_stereo,
    simulate_street,
    simulate_tabletop,
    splits,
    stereo,
)
from ._errors import FileError, InputError, MvskitError, MvskitWarning, OptionError
from ._report import DtuResult, Report
from ._scanning import capture_decode, capture_patterns, capture_reference, capture_scan, capture_sphere
from ._scene import Scene, View, find_scenes, open
from ._scoring import Scorer, score_cloud, score_dtu

__version__ = _native.VERSION

__all__ = [
    "DtuResult",
    "FileError",
    "InputError",
    "MvskitError",
    "MvskitWarning",
    "OptionError",
    "Report",
    "Scene",
    "Scorer",
    "View",
    "capture_board",
    "capture_calibrate",
    "capture_clean",
    "capture_decode",
    "capture_patterns",
    "capture_reference",
    "capture_scan",
    "capture_sphere",
    "capture_undistort",
    "check",
    "compare",
    "convert",
    "demo",
    "download",
    "dtueval",
    "find_scenes",
    "fuse",
    "info",
    "mesh",
    "open",
    "options",
    "read_surface",
    "reconstruct",
    "reconstruct_all",
    "render",
    "render_view",
    "score_cloud",
    "score_depth",
    "score_disparity",
    "score_dtu",
    "score_images",
    "simulate_rig",
    "simulate_stereo",
    "simulate_street",
    "simulate_tabletop",
    "splits",
    "stereo",
]
