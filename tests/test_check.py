"""`check` passes real scenes as they are, and fails them once they are damaged."""

import re

import cv2
import numpy as np
import pytest
from scene_files import change_cameras, check, writable_copy

MULTI_VIEW = ["dtu/official", "dtu/idr", "dtu/monosdf", "dtu/mvsnet-output", "multiview/templeSparseRing"]


def pairs(data_dir):
    return sorted(data_dir.glob("middlebury2006/*/*"))


def test_real_scenes_pass(mvskit, data_dir):
    for scene in [*(data_dir / name for name in MULTI_VIEW), *pairs(data_dir), data_dir / "middlebury2014"]:
        report = mvskit("check", scene)
        assert report["verdict"] == "agree", scene
        assert {view["camera"] for view in report["views"]} == {"agree"}, scene


def test_models_without_images_are_untested(mvskit, data_dir):
    for model in data_dir.glob("multiview/colmap/*/*"):
        assert mvskit("check", model)["verdict"] == "untested"


@pytest.fixture(params=MULTI_VIEW)
def scene(request, data_dir, tmp_path):
    """A copy to damage, of at most 8 of DTU's views."""
    copy = writable_copy(data_dir / request.param, tmp_path / "scene")
    for image in sorted(copy.rglob("rect_*"))[8:]:
        image.unlink()
    return copy


@pytest.mark.parametrize("factor", [0.25, 0.5, 1.39, 2])
def test_k_at_the_wrong_size(scene, factor):
    change_cameras(scene, lambda _, k, pose: (np.diag([factor, factor, 1]) @ k, pose))
    status, faults, _ = check(scene)
    assert status == 1
    # MonoSDF's crop is recognised by its K, so with another K more than the size is wrong.
    assert faults == ["intrinsics-size"] or list(scene.rglob("*_rgb.png"))


def test_inverted_poses(scene):
    change_cameras(scene, lambda _, k, pose: (k, np.linalg.inv(pose)))
    assert check(scene)[:2] == (1, ["inverted-pose"])


def test_one_inverted_pose(scene):
    change_cameras(scene, lambda index, k, pose: (k, np.linalg.inv(pose) if index == 1 else pose))
    status, faults, message = check(scene)
    assert (status, faults) == (1, ["inverted-pose"])
    assert " views" not in message


def test_opengl_axes(scene):
    change_cameras(scene, lambda _, k, pose: (k, np.diag([1, -1, -1, 1]) @ pose))
    assert check(scene)[:2] == (1, ["flipped-axes"])


# Not the temple: on a ring, a neighbour's image has nearly the same epipolar lines.
@pytest.mark.parametrize("scene", MULTI_VIEW[:4], indirect=True)
def test_two_images_swapped(scene):
    first, second = sorted(path for path in scene.rglob("*.[pj][np]g") if "mask" not in path.parent.name)[:2]
    content = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(content)
    assert check(scene)[0] == 1


def scale_maps(paths, factor):
    for path in paths:
        cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_UNCHANGED) * factor)


@pytest.mark.parametrize("factor", [0.001, 0.1, 10, 1000])
def test_depth_in_another_unit(mvskit, data_dir, tmp_path, factor):
    mvskit("convert", data_dir / "middlebury2014", "--to", "mvsnet", "-o", tmp_path / "pair")
    writable_copy(data_dir / "dtu/mvsnet-output", tmp_path / "dtu")
    scale_maps([*tmp_path.rglob("*_init.pfm"), *tmp_path.glob("pair/depths/*")], factor)
    for scene in (tmp_path / "pair", tmp_path / "dtu"):
        status, faults, message = check(scene)
        assert (status, faults) == (1, ["depth-unit"])
        suggested = re.search(r"--depth-scale ([\d.]+)", message)[1]
        assert float(suggested) == 1 / factor
        assert check(scene, "--depth-scale", suggested)[0] == 0


def test_poses_in_metres(data_dir, tmp_path):
    scene = writable_copy(data_dir / "dtu/mvsnet-output", tmp_path / "scene")
    change_cameras(scene, lambda _, k, pose: (k, np.diag([1e-3] * 3 + [1]) @ pose @ np.diag([1e3] * 3 + [1])))
    assert check(scene)[:2] == (1, ["depth-unit", "depth-range"])


def test_a_mask_of_something_else(data_dir, tmp_path):
    scene = writable_copy(data_dir / "dtu/idr/scan65", tmp_path / "scene")
    cv2.imwrite(str(scene / "mask/001.png"), 255 - cv2.imread(str(scene / "mask/001.png")))
    assert check(scene)[:2] == (1, ["masks"])


def test_middlebury_2006_damaged(data_dir, tmp_path):
    for index, source in enumerate(pairs(data_dir)):
        scene = writable_copy(source, tmp_path / f"swapped{index}")
        for old, new in [("view1", "spare"), ("view5", "view1"), ("spare", "view5")]:
            (scene / f"{old}.png").rename(scene / f"{new}.png")
        assert check(scene)[0] == 1, source

        scene = writable_copy(source, tmp_path / f"halved{index}")
        for path in scene.glob("disp*.png"):
            cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) // 2)
        assert check(scene)[0] == 1, source


@pytest.mark.parametrize("damage", ["k", "size", "swap", "disparity"])
def test_middlebury_2014_damaged(data_dir, tmp_path, damage):
    scene = writable_copy(data_dir / "middlebury2014/trainingQ/Motorcycle", tmp_path / "scene")
    if damage == "k":
        lines = (scene / "calib.txt").read_text().splitlines()
        lines[:3] = [re.sub(r"\d+\.\d+", lambda number: str(2 * float(number[0])), line) for line in lines[:3]]
        (scene / "calib.txt").write_text("\n".join(lines))
    elif damage == "size":
        for path in scene.glob("im*.png"):
            cv2.imwrite(str(path), cv2.imread(str(path))[::2, ::2])
    elif damage == "swap":
        for old, new in [("im0", "spare"), ("im1", "im0"), ("spare", "im1")]:
            (scene / f"{old}.png").rename(scene / f"{new}.png")
    else:
        scale_maps(scene.glob("disp*.pfm"), 4)
    assert check(scene)[0] == 1


def test_a_corner_crop_is_no_fault(mvskit, data_dir, tmp_path):
    mvskit("convert", data_dir / "dtu/idr", "--to", "idr", "--crop", "1100x820+0+0", "-o", tmp_path / "cut")
    assert mvskit("check", tmp_path / "cut")["verdict"] == "agree"


@pytest.mark.parametrize(
    "name, views, crop",
    [
        ("idr", "0-2", "641x513+0+0"),
        ("idr", "0-2", "800x600+0+0"),
        ("idr", "0-2", "400x300+0+0"),
        ("idr", "0-2", "500x400+1100+800"),
        ("official", "0-4", "600x500+900+600"),
    ],
)
def test_crops_that_hardly_overlap_are_no_fault(mvskit, data_dir, tmp_path, name, views, crop):
    mvskit(
        "convert", data_dir / "dtu" / name, "--views", views, "--to", "colmap", "--crop", crop, "-o", tmp_path / "cut"
    )
    assert "disagree" not in {view["camera"] for view in mvskit("check", tmp_path / "cut")["views"]}


def test_a_lighting_drawn_for_each_image_is_no_fault(mvskit, tmp_path):
    flags = [
        "--positions",
        64,
        "--size",
        "400x300",
        "--texture",
        0.3,
        "--gloss",
        2,
        "--spacing",
        3,
        "--lights",
        "0,3,6",
    ]
    mvskit("simulate", "tabletop", "-o", tmp_path / "scan", *flags)
    assert mvskit("check", tmp_path / "scan", "--light", "random")["verdict"] == "agree"
