"""Small scenes of flat panels, each of which sets a matcher one trap. Lengths are millimetres.

The cameras stand near the origin and look along +z. The benchmark and the tests share these.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Point = tuple[float, float, float]
SUBSAMPLES = 3


@dataclass
class Panel:
    """A rectangle, from a corner along two sides, with a grey texture stretched over it."""

    corner: Point
    across: Point
    down: Point
    texture: Array

    def meet(self, centre: Array, rays: Array) -> tuple[Array, Array]:
        """How far along each ray the panel is, or infinity, and its brightness there."""
        from_world = np.linalg.inv(np.c_[self.across, self.down, np.cross(self.across, self.down)])
        start, direction = from_world @ (centre - self.corner), rays @ from_world.T
        with np.errstate(all="ignore"):
            depth = -start[2] / direction[..., 2]
            place = np.nan_to_num(start[:2] + direction[..., :2] * depth[..., None]).clip(-1, 2)
        texel = (place * self.texture.shape[::-1] - 0.5).astype(np.float32)
        brightness = cv2.remap(self.texture, texel[..., 0], texel[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.where((depth > 0) & (np.abs(place - 0.5) <= 0.5).all(-1), depth, np.inf), brightness

    def distances(self, points: Array) -> Array:
        sides, offsets = np.array([self.across, self.down]), points - self.corner
        shares = (offsets @ sides.T / (sides**2).sum(1)).clip(0, 1)
        return np.asarray(np.linalg.norm(offsets - shares @ sides, axis=1))


def facing(x: float, y: float, z: float, width: float, height: float, texture: Array, turn: float = 0) -> Panel:
    """A panel with its middle at (x, y, z), whose right side is farther than its left by `turn`."""
    return Panel((x - width / 2, y - height / 2, z - turn / 2), (width, 0, turn), (0, height, 0), texture)


def mottled(seed: int, width: int = 256, height: int = 256, level: float = 125, contrast: float = 40) -> Array:
    rng = np.random.default_rng(seed)
    layers = [cv2.resize(rng.normal(size=(1 + height // n, 1 + width // n)), (width, height)) for n in (2, 5, 17)]
    return np.asarray(level + contrast * np.sum(layers, axis=0), np.float32)


def plain(level: float) -> Array:
    return np.full((2, 2), level, np.float32)


def chequered(squares: int) -> Array:
    return np.asarray(50 + 150 * ((np.indices((8 * squares, 8 * squares)) // 8).sum(0) % 2), np.float32)


@dataclass
class Stage:
    """Panels, and how they are photographed."""

    panels: list[Panel]
    backdrop: float = 0
    noise: float = 1
    vignetting: float = 0
    """The share of the light that the corners lose."""
    positions: Sequence[tuple[float, float]] = ((-700, 0), (-380, 90), (0, 0), (330, -70), (720, 40))
    aim: float | None = 4000
    """The depth at which the cameras' axes meet. Without it they are parallel."""
    width: int = 320
    gains: Sequence[float] = field(default_factory=lambda: [1.0])

    def lens(self, zoom: int = 1) -> Array:
        width = self.width * zoom
        return np.array([[width, 0, width / 2 - 0.5], [0, width, width * 3 / 8 - 0.5], [0, 0, 1]])

    def pose(self, view: int) -> Array:
        (x, y), pose = self.positions[view], np.eye(4)
        if self.aim:
            pose[:3, :3] = cv2.Rodrigues(np.arctan([-y / self.aim, x / self.aim, 0]))[0]
        pose[:3, 3] = -pose[:3, :3] @ [x, y, 0]
        return pose

    def look(self, view: int, zoom: int = 1) -> tuple[Array, Array, Array]:
        """The brightness, the depth and the panel's number at each pixel. The backdrop is infinitely far, and -1."""
        rows, columns = np.indices((self.width * zoom * 3 // 4, self.width * zoom))
        rays = (
            np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(self.lens(zoom)).T @ self.pose(view)[:3, :3]
        )
        image, depth = np.full(rows.shape, self.backdrop, np.float32), np.full(rows.shape, np.inf)
        shown = np.full(rows.shape, -1)
        for number, panel in enumerate(self.panels):
            own_depth, brightness = panel.meet(np.array([*self.positions[view], 0]), rays)
            nearer = own_depth < depth
            image[nearer], depth[nearer], shown[nearer] = brightness[nearer], own_depth[nearer], number
        return image, depth, shown

    def photograph(self, view: int) -> Array:
        """In grey levels, not yet rounded."""
        image = cv2.resize(self.look(view, SUBSAMPLES)[0], None, None, 1 / SUBSAMPLES, 1 / SUBSAMPLES, cv2.INTER_AREA)
        offsets = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1)) - 0.5
        light = self.gains[view % len(self.gains)] * (1 - 2 * self.vignetting * (offsets**2).sum(0))
        return np.asarray(image * light + np.random.default_rng(view).normal(0, self.noise, image.shape)).clip(0, 255)

    def write_camera(self, path: Path, pose: Array, last_line: str = "") -> None:
        extrinsic, intrinsic = ("\n".join(" ".join(map(str, row)) for row in rows) for rows in (pose, self.lens()))
        path.write_text(f"extrinsic\n{extrinsic}\n\nintrinsic\n{intrinsic}\n\n{last_line}\n")

    def write(self, folder: Path) -> Path:
        """Writes scene/ in MVSNet's layout, which it gives, and truth/ with the exact depths."""
        for part in ("scene/images", "scene/cams", "truth/depths", "truth/cams"):
            (folder / part).mkdir(parents=True)
        for view in range(len(self.positions)):
            cv2.imwrite(str(folder / f"scene/images/{view:08}.png"), self.photograph(view).round().astype(np.uint8))
            cv2.imwrite(str(folder / f"truth/depths/{view:08}.pfm"), self.look(view)[1].astype(np.float32))
            for part in ("scene", "truth"):
                self.write_camera(folder / f"{part}/cams/{view:08}_cam.txt", self.pose(view))
        return folder / "scene"


def row_of_five(step: float) -> list[tuple[float, float]]:
    return [(step * place, 0) for place in range(-2, 3)]


WALL = facing(0, 0, 5200, 9000, 7000, mottled(1, 700, 540))
BOARD = facing(100, -50, 3400, 1300, 1100, mottled(2, 150, 130), turn=400)
WHITE_BOARD = facing(100, -50, 3400, 1300, 1100, plain(245), turn=400)
POLES = [facing(x * z, 0, z, z / 55, z / 1.5, mottled(z, 6, 200)) for x, z in [(-0.2, 900), (0.05, 1700), (0.25, 3300)]]
FRAME = [
    facing(x, y, 4000, width, height, mottled(seed, width // 10, height // 10))
    for seed, (x, y, width, height) in enumerate(
        [(-900, 0, 1000, 2000), (900, 0, 1000, 2000), (0, -750, 800, 500), (0, 750, 800, 500)]
    )
]

TRAPS = {
    "plain backdrop": Stage([BOARD], backdrop=230),
    "noisy, vignetted backdrop": Stage([BOARD], backdrop=215, noise=2.5, vignetting=0.3),
    "sky through a window": Stage(FRAME, backdrop=235),
    "wall at ten times the depth": Stage(
        [facing(0, 0, 20e3, 30e3, 22e3, mottled(3, 500, 370)), facing(0, 0, 2000, 1200, 900, mottled(4))],
        positions=row_of_five(250),
        aim=None,
    ),
    "wall beyond the baselines": Stage(
        [facing(0, 0, 200e3, 300e3, 220e3, mottled(3, 500, 370)), facing(0, 0, 2000, 1200, 900, mottled(4))],
        positions=row_of_five(200),
        aim=None,
    ),
    "thin poles": Stage([WALL, *POLES], positions=row_of_five(110), aim=None),
    "white board": Stage([WALL, WHITE_BOARD]),
    "white board in the dark": Stage([WHITE_BOARD], backdrop=15),
    "white board under a white ceiling": Stage([WALL, WHITE_BOARD, facing(0, -2300, 5000, 9000, 2000, plain(245))]),
    "chequered wall": Stage(
        [facing(0, 0, 5200, 9000, 9000, chequered(72)), BOARD], positions=row_of_five(400), aim=None
    ),
}
