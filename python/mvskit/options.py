"""The keyword arguments of each function, for type checkers. Their meaning is in the function's docstring."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ._call import Path

Size = tuple[int, int]
"""Width and height."""


class Call(TypedDict, total=False):
    """Every function takes these."""

    threads: int
    progress: bool


class Open(Call, total=False):
    """Choosing a scene and its views, for `open` and `find_scenes`."""

    scan: int | str
    views: Sequence[int]
    light: int | str
    light_seed: int
    exposure: int
    layout: str
    k_size: Size
    depth_scale: float
    dmin: float
    resolution: str


class Result(Call, total=False):
    """Naming and saving a score."""

    output: Path
    name: str
    tag: Mapping[str, object]


class Scorer(Result, total=False):
    """For `Scorer`."""

    protocol: str
    seed: int
    spacing: float
    cutoff: float
    block: float
    no_mask: bool
    no_plane: bool
    thresholds: Sequence[float]
    unit: str | float
    transform: Path
    cameras: Path
    cull: str
    masks: Path
    cull_views: Sequence[int]
    align: str
    save_prepared: Path
    save_thinned: Path
    save_errors: Path
    sensitivity: bool


class ScoreDtu(Scorer, total=False):
    """For `score_dtu`."""

    scan: int | Sequence[int]
    split: str
    pattern: str
    shard: tuple[int, int]
    memory: float


class ScoreCloud(Result, total=False):
    """For `score_cloud`."""

    thresholds: Sequence[float]
    spacing: float
    thin: bool
    seed: int
    cutoff: float
    save_errors: Path


class ScoreDisparity(Result, total=False):
    """For `score_disparity`."""

    scan: int | str
    resolution: str
    divisor: float
    save_errors: Path


class ScoreDepth(Result, Open, total=False):
    """For `score_depth`."""

    inverse: bool
    align: str
    thresholds: Sequence[float]
    resize: bool
    rephoto: int


class ScoreImages(Result, Open, total=False):
    """For `score_images`."""

    protocol: str
    inputs: int
    masks: Path
    resize: bool


class Dtueval(Call, total=False):
    """For `dtueval`."""

    data: Path
    scan: int
    mode: str
    dataset_dir: Path
    vis_out_dir: Path
    downsample_density: float
    patch_size: float
    max_dist: float
    visualize_threshold: float
    seed: int
    results_json: bool
    no_vis: bool


class Compare(Call, total=False):
    """For `compare`."""

    metric: Sequence[str]
    split: str
    scans: Sequence[int | str]
    common_scans: bool
    mix_protocols: bool
    format: str
    table: Sequence[str]
    decimals: int
    output: Path
    html: Path
    merge: Path
    baseline: str
    confidence: float
    interactions: int
    scene_type: Mapping[str, Sequence[int]]
    scan_tags: Path


class Stereo(Call, total=False):
    """For `stereo`."""

    output: Path
    preset: str
    range: tuple[int, int]
    map_only: bool
    allow_mismatch: bool
    lighting_table: bool
    scan: int | str
    light: int
    exposure: int
    dmin: float
    resolution: str
    focal: float
    baseline: float
    centre: tuple[float, float]
    doffs: float


class Reconstruct(Open, total=False):
    """For `reconstruct`."""

    preset: str
    scale: float
    no_masks: bool
    depth_range: tuple[float, float]
    bounds: Sequence[float]
    no_check: bool
    device: str
    gpu: int
    mesh: bool
    shard: tuple[int, int]


class Fuse(Open, total=False):
    """For `fuse`."""

    rule: str
    grid: str
    bounds: Sequence[float]
    min_confidence: float
    min_views: int
    max_reprojection: float
    max_relative_depth: float
    max_disparity: float
    max_normal_angle: float
    min_parallax: float
    max_copies: float
    sources: int


class Mesh(Open, total=False):
    """For `mesh`."""

    output: Path
    depth: int
    trim: float
    auto_trim: bool
    island_ratio: float
    point_weight: float
    samples_per_node: float
    estimate_normals: bool
    trust_normals: bool
    normal_neighbours: int
    scene: Path


class Render(Open, total=False):
    """For `render`."""

    crop: tuple[int, int, int, int]
    scale: float
    size: Size
    format: str
    no_normals: bool


class Convert(Open, total=False):
    """For `convert`."""

    crop: tuple[int, int, int, int]
    scale: float
    resize: Size
    world_scale: float
    images: str
    text: bool


class Download(Call, total=False):
    """For `download`."""

    output: Path
    scan: int | str | Sequence[int | str]
    split: str
    light: Sequence[int | str]
    exposure: Sequence[int]
    size: str
    all_views: bool
    only: Sequence[str]
    from_: Path
    replace: bool
    dry_run: bool
    retries: int


class CaptureBoard(Call, total=False):
    """For `capture_board`."""

    corners: Size
    square: float


class CaptureCalibrate(Call, total=False):
    """For `capture_calibrate`."""

    tangential: bool
    k3: bool
    in_order: bool
    overlays: bool


class CaptureClean(Call, total=False):
    """For `capture_clean`."""

    scan: int
    in_order: bool
    replace: bool


class CaptureUndistort(CaptureClean, total=False):
    """For `capture_undistort`."""

    camera: str
    dark: Path


class Demo(Call, total=False):
    """For `demo`."""

    output: Path


class CaptureDecode(Call, total=False):
    """For `capture_decode`."""

    min_contrast: float


class CaptureScan(CaptureDecode, total=False):
    """For `capture_scan`."""

    positions: int | Sequence[int]
    max_gap: float


class CaptureReference(Call, total=False):
    """For `capture_reference`."""

    scan: int
    spacing: float
    voxel: float
    ray_extension: float
    plane: Sequence[float]
    plane_height: float
    no_plane: bool
    crop: Sequence[float]
    rig: Path
    replace: bool


class CaptureSphere(Call, total=False):
    """For `capture_sphere`."""

    band: float


class Simulate(Call, total=False):
    """What all simulations take."""

    seed: int
    noise: float


class SimulateTabletop(Simulate, total=False):
    """For `simulate_tabletop`."""

    scan: int
    positions: int
    views: int
    size: Size
    lights: Sequence[int]
    texture: float
    gloss: float
    mesh: Path
    y_up: bool
    spacing: float
    ray_extension: float
    depths: bool


class SimulateRig(Simulate, total=False):
    """For `simulate_rig`."""

    subject: str
    views: int
    scans: int
    size: Size
    projector: Size
    lights: Sequence[int]


class SimulateStreet(Simulate, total=False):
    """For `simulate_street`."""

    sequences: int
    frames: int
    size: Size


class SimulateStereo(Simulate, total=False):
    """For `simulate_stereo`."""

    sizes: Sequence[str]
