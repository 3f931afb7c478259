"""The scores of disparity maps, depth maps and images in NumPy and scikit-image, for the checks and the benchmark."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

Array = NDArray[Any]
Figures = dict[str, Any]


def read(path: Path) -> Array:
    """Pixels as stored, with colours in OpenCV's order."""
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    assert pixels is not None, path
    return pixels


def write(path: Path, pixels: Array) -> None:
    """Writes an image, or a PFM of floats, and the folders above it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), pixels.astype(np.float32) if path.suffix == ".pfm" else pixels), path


def write_camera(path: Path, k: Array, cam_from_world: Array) -> None:
    """Writes an MVSNet cam.txt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    extrinsic, intrinsic = ("\n".join(" ".join(map(str, row)) for row in matrix) for matrix in (cam_from_world, k))
    path.write_text(f"extrinsic\n{extrinsic}\n\nintrinsic\n{intrinsic}\n\n425 2.5\n")


def middlebury_truth(scene: Path) -> tuple[Array, Array]:
    """A 2006 scene's left disparities, inf where unknown, and which pixels the right view sees."""
    left, right = (read(scene / f"disp{view}.png").astype(np.int32) for view in (1, 5))
    divisor = 1110 // left.shape[0]
    column = np.rint(np.arange(left.shape[1]) - left / divisor).astype(int)
    matched = np.take_along_axis(right, column.clip(0), axis=1)
    visible = (left > 0) & (column >= 0) & (matched > 0) & (np.abs(left - matched) <= divisor)
    return np.where(left > 0, left / divisor, np.inf), visible


def disparity_errors(estimate: Array, truth: Array, region: Array) -> Figures:
    """Middlebury's figures over `region`."""
    estimate, truth = estimate[region].astype(np.float64), truth[region]
    valid = np.isfinite(estimate)
    error = np.abs(estimate[valid].clip(0) - truth[valid])
    quantiles = np.percentile(error, [50, 90, 95, 99], method="inverted_cdf")
    return {
        "pixels": valid.size,
        "invalid": 1 - valid.mean(),
        "bad": [1 - np.count_nonzero(error <= threshold) / valid.size for threshold in (0.5, 1, 2, 4)],
        "mean_error": error.mean(),
        "rms_error": np.sqrt(np.mean(error**2)),
        **dict(zip(["a50", "a90", "a95", "a99"], quantiles, strict=True)),
    }


def depth_errors(estimate: Array, truth: Array) -> Figures:
    """DeMoN's, robustmvd's, MVSNet's and DeepMVS's figures."""
    estimate, truth = estimate.astype(np.float64), truth.astype(np.float64)
    known = (estimate > 0) & (truth > 0)
    finite_truth = (truth > 0) & np.isfinite(truth)
    both = known & finite_truth & np.isfinite(estimate)
    d, g = estimate[both], truth[both]
    error, log_ratio, ratio = np.abs(d - g), np.log(d) - np.log(g), np.maximum(d / g, g / d)
    with np.errstate(divide="ignore", invalid="ignore"):
        inverse_error = np.abs(1 / estimate - 1 / truth)
    inner = inverse_error[6:-6, 6:-6][known[6:-6, 6:-6]]
    total = np.count_nonzero(finite_truth)
    finite = {
        "density": d.size / total,
        "abs_error": error.mean(),
        "rms_error": np.sqrt(np.mean(error**2)),
        "abs_rel": np.mean(error / g),
        "l1_inv": inverse_error[both].mean(),
        "scale_invariant": log_ratio.std(),
        "inliers": [np.mean(ratio < limit) for limit in (1.03, 1.25, 1.25**2, 1.25**3)],
        "above": [1 - np.count_nonzero(error <= threshold) / total for threshold in (2, 4, 8)],
    }
    disparity_error = {"pixels": inner.size, "mean": inner.mean()}
    return {"finite": finite, "l1_inv_with_sky": inverse_error[known].mean(), "disparity_error": disparity_error}


def image_scores(render: Array, truth: Array, data_range: float = 1) -> Figures:
    """PSNR and SSIM of images from 0 to 1."""
    return {
        "psnr": peak_signal_noise_ratio(truth, render, data_range=1),  # type: ignore[no-untyped-call]
        "ssim": structural_similarity(truth, render, channel_axis=2, data_range=data_range),  # type: ignore[no-untyped-call]
    }


def difference(found: object, expected: object) -> float:
    """The largest relative difference between a part of mvskit's report and the figures that `expected` has."""
    if isinstance(expected, dict):
        assert isinstance(found, dict)
        return max(difference(found[key], value) for key, value in expected.items())
    if isinstance(expected, Sequence):
        assert isinstance(found, list)
        return max(difference(one["share"], share) for one, share in zip(found, expected, strict=True))
    assert isinstance(found, int | float) and isinstance(expected, int | float | np.number) and np.isfinite(expected)
    return abs(found - float(expected)) / max(abs(float(expected)), 1e-9)
