"""DTU result files with chosen figures, for the tests of `compare`."""

import base64
import json

import numpy as np

CUTOFF_MM = 20.0


def error_sample(points, distance_mm):
    """A ball of radius 100 mm whose points all lie `distance_mm` off."""
    height, angle = np.linspace(-1, 1, points), np.arange(points) * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    unit = np.stack([ring * np.cos(angle), height, ring * np.sin(angle)], axis=1)
    unit = unit[np.lexsort((unit[:, 0], np.floor(unit[:, 1] * 30), unit[:, 2] > 0))]
    levels = np.full(points, round(254 * (distance_mm / CUTOFF_MM) ** 0.5), np.uint8)
    return {
        "min_mm": [-100, -100, 500],
        "max_mm": [100, 100, 700],
        "positions": base64.b64encode(np.round((unit + 1) / 2 * 65535).astype("<u2").tobytes()).decode(),
        "levels": base64.b64encode(levels.tobytes()).decode(),
    }


def scan_result(scan, overall, representation, points):
    means = {"accuracy": 0.5 * overall, "completeness": 1.5 * overall}
    result = {"scan": int(scan), "representation": representation, "overall": overall, "histograms": {}}
    result |= {"points": {"input": 1000, "thinned": 1000, "skipped": 0, "non_finite": 0}, "fscores": []}
    result |= {"warnings": [], "inputs": {"surface": {"path": "/home/private/a.ply", "bytes": 1, "xxh128": "0"}}}
    for direction, mean in means.items():
        result[direction] = {"count": 1000, "discarded": 0, "mean": mean, "median": mean, "variance": 0.0}
        result["histograms"][direction] = [1000 * (k == int(100 * (mean / CUTOFF_MM) ** 0.5)) for k in range(100)]
    if points:
        result["error_samples"] = {direction: error_sample(points, mean) for direction, mean in means.items()}
    return result


def write_result(path, name, overall_by_scan, tags=None, representation="points", points=0):
    scans = [scan_result(scan, float(value), representation, points) for scan, value in overall_by_scan.items()]
    result = {"schema": 1, "kind": "dtu", "program": "mvskit", "name": name, "tags": tags or {}, "scans": scans}
    result |= {"protocol": {"name": "official", "cutoff_mm": CUTOFF_MM, "changes": []}, "unscored": []}
    path.write_text(json.dumps(result))
    return path
