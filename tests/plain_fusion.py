"""The named fusion rules in plain NumPy, from their definitions.

    plain_fusion.py SCENE DEPTHS RULE OUT.npy

SCENE holds cams/ and pair.txt, and DEPTHS holds depth_est/, confidence/ and perhaps normal/, at the images' size.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class View:
    k: Array
    pose: Array
    depth: Array
    confidence: Array
    normal_in_world: Array | None
    sources: list[int]

    def project(self, points: Array) -> tuple[Array, Array, Array]:
        landed = self.k @ (self.pose[:3, :3] @ points + self.pose[:3, 3:])
        return landed[0] / landed[2], landed[1] / landed[2], landed[2]

    def unproject(self, x: Array, y: Array, depth: Array) -> Array:
        in_cam = np.linalg.inv(self.k) @ (np.stack([x, y, np.ones_like(x)]) * depth)
        return np.asarray(self.pose[:3, :3].T @ (in_cam - self.pose[:3, 3:]))

    def centre(self) -> Array:
        return np.asarray(-self.pose[:3, :3].T @ self.pose[:3, 3])


def load(scene: Path, depths: Path) -> list[View]:
    def pfm(folder: str, index: int) -> Array:
        return np.asarray(cv2.imread(str(depths / folder / f"{index:08}.pfm"), cv2.IMREAD_UNCHANGED))

    views = []
    for index, line in enumerate((scene / "pair.txt").read_text().splitlines()[2::2]):
        words = (scene / f"cams/{index:08}_cam.txt").read_text().split()
        pose, k = np.array(words[1:17], float).reshape(4, 4), np.array(words[18:27], float).reshape(3, 3)
        normal = pfm("normal", index)[..., ::-1] @ pose[:3, :3] if (depths / "normal").exists() else None
        sources = [int(word) for word in line.split()[1::2]]
        views.append(View(k, pose, pfm("depth_est", index), pfm("confidence", index), normal, sources))
    return views


def bilinear(image: Array, x: Array, y: Array) -> Array:
    """Taps outside the image count as 0."""
    padded = np.pad(image, (1, 2))
    x, y = np.nan_to_num(x).clip(-1, image.shape[1]) + 1, np.nan_to_num(y).clip(-1, image.shape[0]) + 1
    left, top = x.astype(int), y.astype(int)
    upper = padded[top, left] * (left + 1 - x) + padded[top, left + 1] * (x - left)
    lower = padded[top + 1, left] * (left + 1 - x) + padded[top + 1, left + 1] * (x - left)
    return np.asarray(upper * (top + 1 - y) + lower * (y - top))


def reprojection_filter(views: list[View], confidence: float, levels: list[tuple[int, float, float]]) -> Array:
    """Each level is the number of sources needed, and their limits in pixels and in relative depth."""
    clouds = []
    for view in views:
        y, x = np.indices(view.depth.shape).reshape(2, -1)
        depth = view.depth.ravel()
        points = view.unproject(x, y, depth)
        counts, total = np.zeros((len(levels), len(depth)), int), depth.astype(float)
        for source in (views[index] for index in view.sources):
            u, v, _ = source.project(points)
            x_back, y_back, depth_back = view.project(source.unproject(u, v, bilinear(source.depth, u, v)))
            distance, difference = np.hypot(x_back - x, y_back - y), np.abs(depth_back - depth) / depth
            passes = [(distance < pixels) & (difference < share) for _, pixels, share in levels]
            counts += passes
            total += np.where(passes[-1], depth_back, 0)
        needed = np.array([[level[0]] for level in levels])
        keep = (view.confidence.ravel() > confidence) & (counts >= needed).any(0)
        clouds.append(view.unproject(x[keep], y[keep], (total / (counts[-1] + 1))[keep]).T)
    return np.concatenate(clouds)


def fusibile(views: list[View], confidence: float, needed: int, disparity: float, angle: float, once: bool) -> Array:
    depths = [np.where(view.confidence < confidence, 0, view.depth) for view in views]
    used = [np.zeros(depth.shape, bool) for depth in depths]
    clouds = []
    for index, view in enumerate(views):
        y, x = np.nonzero((depths[index] > 0) & ~used[index])
        points = view.unproject(x, y, depths[index][y, x])
        total, count, confirming = points.copy(), np.zeros(len(x), int), []
        for other, source in enumerate(views):
            if other == index:
                continue
            height, width = source.depth.shape
            u, v, z = source.project(points)
            passes = (u >= 0) & (u < width) & (v >= 0) & (v < height)
            u, v = u.clip(0, width - 1), v.clip(0, height - 1)
            source_z = bilinear(depths[other], u, v)
            scale = views[0].k[0, 0] * np.linalg.norm(view.centre() - source.centre())
            passes &= np.abs(scale / z - scale / source_z) < disparity
            if view.normal_in_world is not None and source.normal_in_world is not None and angle < np.pi:
                normal = np.stack([bilinear(source.normal_in_world[..., axis], u, v) for axis in range(3)], 1)
                passes &= np.arccos((normal * view.normal_in_world[y, x]).sum(1).clip(-1, 1)) < angle
            total += np.where(passes, source.unproject(u.astype(int), v.astype(int), source_z), 0)
            count += passes
            confirming.append((other, passes, u.astype(int), v.astype(int)))
        keep = count >= needed
        for other, passes, u, v in confirming if once else []:
            used[other][v[passes & keep], u[passes & keep]] = True
        clouds.append((total / (count + 1)).T[keep])
    return np.concatenate(clouds)


RULES = {
    "mvsnet": lambda views: reprojection_filter(views, 0.8, [(3, 1, 0.01)]),
    "casmvsnet": lambda views: reprojection_filter(views, 0.9, [(5, 1, 0.01)]),
    "dynamic": lambda views: reprojection_filter(views, 0.35, [(i, i / 4, i / 1300) for i in range(2, 11)]),
    "gipuma": lambda views: fusibile(views, 0, 2, 0.5, 0.52, once=True),
    "mvsnet-fusibile": lambda views: fusibile(views, 0.8, 3, 0.25, 2 * np.pi, once=False),
}


def fuse(scene: Path, depths: Path, rule: str) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(RULES[rule](load(scene, depths)))  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    np.save(sys.argv[4], fuse(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]).astype(np.float32))
