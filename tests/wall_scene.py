"""A textured wall at z = 0, seen from 500 mm, in MVSNet's layout."""

import cv2
import numpy as np
from plyfile import PlyData
from scene_files import write_cam

WIDTH, HEIGHT = 262, 150
POSITIONS_MM = [(0, 0), (-90, 5), (85, -10), (5, 80), (-10, -75), (70, 70), (-65, -60)]


def write_wall(folder, views):
    """Writes images, cameras and pair.txt, and gives each view's exact depth."""
    texture = cv2.GaussianBlur(np.random.default_rng(0).uniform(-300, 550, (700, 700)), None, 1.5)
    y, x = np.indices((HEIGHT, WIDTH))
    (folder / "images").mkdir(parents=True)
    (folder / "cams").mkdir()
    depths, pairs = [], [str(views)]
    for index, (right, down) in enumerate(POSITIONS_MM[:views]):
        k = np.array([[480 + 3 * index, 0, 128], [0, 478, 77], [0, 0, 1]])
        centre, pose = np.array([right, down, -500]), np.eye(4)
        pose[:3, :3] = cv2.Rodrigues(np.array([-down / 500, right / 500, 0.03 * index]))[0]
        pose[:3, 3] = -pose[:3, :3] @ centre
        rays = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(k).T @ pose[:3, :3]
        depths.append((500 / rays[..., 2]).astype(np.float32))
        texel = (centre + rays * depths[-1][..., None])[..., :2].astype(np.float32) + 350
        image = cv2.remap(texture, texel, None, cv2.INTER_LINEAR).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(folder / f"images/{index:08}.png"), image)
        write_cam(folder / f"cams/{index:08}_cam.txt", k, pose, [425, 2.5])
        pairs += [str(index), f"{views - 1} " + " ".join(f"{other} 1" for other in range(views) if other != index)]
    (folder / "pair.txt").write_text("\n".join(pairs) + "\n")
    return depths


def write_map(folder, index, values):
    folder.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(folder / f"{index:08}.pfm"), np.ascontiguousarray(values, np.float32))


def read_points(path):
    vertex = PlyData.read(path)["vertex"]
    return np.stack([vertex[axis] for axis in "xyz"], 1)
