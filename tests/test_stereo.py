"""`stereo` on real pairs, as OpenCV and plyfile read what it writes."""

import cv2
import numpy as np
import pytest
from plyfile import PlyData


def bad_percent(region):
    return 100 * region["bad"][1]["share"]


def with_spots(image, level):
    image[40::100, 40::100] = level
    return image


@pytest.fixture
def baby(data_dir):
    return data_dir / "middlebury2006/ThirdSize/Baby1"


@pytest.mark.parametrize(("preset", "most"), [("fast", 4.25), ("default", 1.6)])
def test_the_third_size_scenes(mvskit, data_dir, tmp_path, preset, most):
    scenes = data_dir / "middlebury2006/ThirdSize"
    mvskit("stereo", scenes, "-o", tmp_path, "--preset", preset)
    result = mvskit("score", "disparity", tmp_path, "--reference", scenes)
    assert not result["missing"] and result["mean"]["all"]["invalid"] == 0
    assert bad_percent(result["mean"]["nonoccluded"]) < most


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_every_instruction_set_gives_the_same_bytes(mvskit, baby, tmp_path, monkeypatch, preset):
    for level in ("baseline", "sse4.2", "avx2", "avx512"):
        monkeypatch.setenv("MVSKIT_SIMD", level)
        mvskit("stereo", baby, "-o", tmp_path / f"{level}.pfm", "--preset", preset, "--map-only")
    assert len({file.read_bytes() for file in tmp_path.iterdir()}) == 1


def test_sixteen_bit_and_grey_images(mvskit, baby, tmp_path):
    def disparity(convert_left, convert_right=None):
        paths = [tmp_path / "left.png", tmp_path / "right.png"]
        for path, view, convert in zip(paths, (1, 5), (convert_left, convert_right or convert_left), strict=True):
            cv2.imwrite(str(path), convert(cv2.imread(str(baby / f"view{view}.png"))))
        mvskit("stereo", *paths, "-o", tmp_path / "map.pfm")
        return cv2.imread(str(tmp_path / "map.pfm"), cv2.IMREAD_UNCHANGED)

    def grey(image):
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)

    plain = disparity(np.copy)
    assert np.array_equal(disparity(lambda image: image.astype(np.uint16) * 257), plain)
    assert np.array_equal(disparity(lambda image: np.rint(image * (1023 / 255)).astype(np.uint16)), plain)
    for white in (1023, 4095):
        deep = disparity(lambda image, white=white: with_spots(np.rint(image * (white / 255)).astype(np.uint16), 65535))
        assert np.array_equal(deep, disparity(lambda image: with_spots(image, 255)))
    for other in (disparity(grey), disparity(np.copy, grey)):
        assert np.mean(np.abs(other - plain) > 1) < 0.05


@pytest.fixture
def warnings_of(mvskit_fails):
    return lambda *arguments: mvskit_fails("stereo", *arguments, status=0).stderr


@pytest.mark.parametrize("preset", ["fast", "default"])
def test_only_pairs_that_do_not_match_are_refused(mvskit_fails, warnings_of, data_dir, tmp_path, preset):
    scenes, flags = data_dir / "middlebury2006/ThirdSize", ["-o", tmp_path / "maps", "--preset", preset, "--map-only"]
    assert "agree on only" not in warnings_of(scenes, *flags)
    left, right, lowered = scenes / "Aloe/view1.png", scenes / "Aloe/view5.png", tmp_path / "lowered.png"
    cv2.imwrite(str(lowered), np.roll(cv2.imread(str(right)), 6, axis=0))
    for *pair, searched in [(left, right, "0:10"), (left, lowered, "0:80"), (right, left, "0:80")]:
        assert "--allow-mismatch" in mvskit_fails("stereo", *pair, "--range", searched, *flags).stderr
        assert "agree on only" in warnings_of(*pair, "--range", searched, "--allow-mismatch", *flags)


def test_files_of_an_earlier_run_are_warned_of(warnings_of, baby, tmp_path):
    pair = [baby / "view1.png", baby / "view5.png", "-o", tmp_path / "map.pfm", "--preset", "fast"]
    for _ in range(2):
        assert "earlier run" not in warnings_of(*pair, "--focal", 700, "--baseline", 100)
    warnings = warnings_of(*pair)
    assert "map.cloud.ply is from an earlier run" in warnings and "preview" not in warnings
    assert "map.preview.png is from an earlier run" in warnings_of(*pair, "--map-only")
    assert (tmp_path / "map.cloud.ply").exists()


def test_the_cloud_is_metric(mvskit, data_dir, tmp_path):
    scene = data_dir / "middlebury2006/HalfSize/Cloth1"
    [pair] = mvskit("stereo", scene, "-o", tmp_path / "cloth.pfm")["pairs"]
    points = PlyData.read(pair["files"]["cloud"])["vertex"]
    stored = cv2.imread(str(scene / "disp1.png"), cv2.IMREAD_GRAYSCALE).astype(float)
    centre = (np.array(stored.shape) - 1) / 2
    rows, columns = (
        np.rint(points[axis] / points["z"] * 1870 + at).astype(int) for axis, at in zip("yx", centre, strict=True)
    )
    true_mm = 3740 * 160 / (stored[rows, columns] + float((scene / "dmin.txt").read_text()))
    assert len(rows) > 0.8 * stored.size and np.median(np.abs(points["z"] - true_mm)) < 2
    assert np.array_equal(points["red"], cv2.imread(str(scene / "view1.png"))[rows, columns, 2])


def test_the_lighting_table(mvskit, baby, tmp_path):
    for view in (1, 5):
        linear = (cv2.imread(str(baby / f"view{view}.png")) / 255) ** 2.2
        across = np.linspace(-1, 1, linear.shape[1])[:, None]
        for light, shading in {1: 1, 2: 0.6 + 0.4 * across, 3: (0.6 - 0.4 * across) * [1.3, 1, 0.7]}.items():
            for exposure in range(3):
                folder = tmp_path / f"Illum{light}/Exp{exposure}"
                folder.mkdir(parents=True, exist_ok=True)
                levels = 255 * (linear * shading * 4.0 ** (exposure - 2)).clip(0, 1) ** (1 / 2.2)
                cv2.imwrite(str(folder / f"view{view}.png"), np.rint(levels).astype(np.uint8))
        (tmp_path / f"disp{view}.png").write_bytes((baby / f"disp{view}.png").read_bytes())
    table = mvskit("stereo", tmp_path, "--lighting-table", "--preset", "fast")["mean"]
    assert len(table) == 81 and max(bad_percent(cell["nonoccluded"]) for cell in table) < 5

    cell = table[3 * 9 + 8]
    assert (cell["left"], cell["right"]) == ({"illumination": 2, "exposure": 0}, {"illumination": 3, "exposure": 2})
    images = [tmp_path / "Illum2/Exp0/view1.png", tmp_path / "Illum3/Exp2/view5.png"]
    mvskit("stereo", *images, "-o", tmp_path / "map.pfm", "--preset", "fast", "--range", "0:86")
    alone = mvskit("score", "disparity", tmp_path / "map.pfm", "--reference", tmp_path)["mean"]
    assert alone["nonoccluded"] == cell["nonoccluded"]
