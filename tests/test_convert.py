"""`convert` against the readers that its outputs are meant for."""

import itertools
import json
import subprocess

import cv2
import numpy as np
import pycolmap
import pytest
import scipy.io
from scene_files import BINARY, project, projections, read_cam, split, write_cam

LAYOUTS = ["mvsnet", "idr", "colmap", "nerfstudio"]
K = np.array([[210.0, 0, 83.2], [0, 205, 57.9], [0, 0, 1]])
SIZE = (160, 120)


def pose_of(index):
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([0.02, -0.1, 0.3]) * index)[0]
    pose[:3, 3] = [3 * index, -2, 600]
    return pose


@pytest.fixture
def source(tmp_path):
    """Three views of the plane z = 0, whose colour is its x and y. The ids have a gap."""
    folder = tmp_path / "a source"
    for name in ("images", "cams", "depths", "masks"):
        (folder / name).mkdir(parents=True)
    pixels = np.stack([*np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1])), np.ones(SIZE[::-1])], -1)
    for index in (0, 1, 3):
        pose = pose_of(index)
        rays, centre = pixels @ np.linalg.inv(K).T @ pose[:3, :3], np.linalg.inv(pose)[:3, 3]
        depth = -centre[2] / rays[..., 2]
        points = centre + rays * depth[..., None]
        cv2.imwrite(str(folder / f"images/{index:08}.png"), np.rint(points / 3 + 128).astype(np.uint8))
        cv2.imwrite(str(folder / f"depths/{index:08}.pfm"), depth.astype(np.float32))
        cv2.imwrite(str(folder / f"masks/{index:08}.png"), (points[..., 0] > 0).astype(np.uint8) * 255)
        write_cam(folder / f"cams/{index:08}_cam.txt", K, pose, [425, 2.5])
    return folder


def chains(mvskit, start, tmp_path, *arguments):
    """Each stop of a tour that goes from every layout to every layout."""
    order = [0, 0, 1, 0, 2, 0, 3, 1, 1, 2, 1, 3, 2, 2, 3, 3, 0]
    assert len(set(itertools.pairwise(order))) == 16
    for step, layout in enumerate(LAYOUTS[index] for index in order):
        output = tmp_path / f"step{step}"
        mvskit("convert", start, "--to", layout, "-o", output, *arguments)
        yield output, layout
        start, arguments = output, ()


def worst_shift_px(expected, found, points):
    return max(np.abs(project(a, points) - project(b, points)).max() for a, b in zip(expected, found, strict=True))


def test_any_chain_keeps_projections_depths_and_masks(mvskit, source, tmp_path):
    points = np.random.default_rng(0).uniform(-150, 150, (100, 3))
    for output, layout in chains(mvskit, source, tmp_path):
        assert worst_shift_px(projections(source, "mvsnet"), projections(output, layout), points) < 1e-9
    for name in ("depths/00000003.pfm", "masks/00000003.png"):
        first, last = (cv2.imread(str(folder / name), cv2.IMREAD_UNCHANGED) for folder in (source, output))
        np.testing.assert_allclose(last.reshape(*first.shape, -1)[..., 0], first, rtol=1e-6)


def test_any_chain_keeps_dtu_within_a_hundredth_of_a_pixel(mvskit, data_dir, tmp_path):
    files = sorted(data_dir.glob("dtu/official/SampleSet/*/Calibration/cal18/pos_*.txt"))
    points = np.random.default_rng(0).uniform([-150, -150, 500], [150, 150, 800], (200, 3))
    for output, layout in chains(mvskit, data_dir / "dtu/official/SampleSet", tmp_path):
        assert worst_shift_px([np.loadtxt(path) for path in files], projections(output, layout), points) < 0.002


@pytest.mark.parametrize(
    "flags", [["--scale", 0.5], ["--resize", "200x90"], ["--crop", "100x80+31+17", "--scale", 0.7]]
)
def test_resizing_and_cropping_move_everything_together(mvskit, source, tmp_path, flags):
    output = tmp_path / "out"
    mvskit("convert", source, "--to", "mvsnet", "--images", "png", "--world-scale", 0.001, "-o", output, *flags)
    k, pose, (near, step, count, far) = read_cam(output / "cams/00000003_cam.txt")
    image, mask = (cv2.imread(str(output / f"{kind}/00000003.png")) for kind in ("images", "masks"))
    depth = cv2.imread(str(output / "depths/00000003.pfm"), cv2.IMREAD_UNCHANGED)
    y, x = np.mgrid[1 : depth.shape[0] - 1, 1 : depth.shape[1] - 1].reshape(2, -1)
    in_camera = np.c_[x, y, np.ones_like(x)] @ np.linalg.inv(k).T * depth[y, x, None]
    points_mm = 1000 * (in_camera - pose[:3, 3]) @ pose[:3, :3]
    assert np.abs(points_mm[:, 2]).max() < 0.001
    error = image[y, x] - (points_mm / 3 + 128)
    assert np.abs(error).max() < 1.1 and np.abs(error.mean(axis=0)).max() < 0.15
    away_from_edge = np.abs(points_mm[:, 0]) > 4
    assert np.array_equal(mask[y, x, 0][away_from_edge] > 0, points_mm[away_from_edge, 0] > 0)
    assert near == pytest.approx(0.425) and near + step * (count - 1) == pytest.approx(far)


def test_shrinking_is_opencvs_area_filter(mvskit, source, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)
    cv2.imwrite(str(source / "images/00000000.png"), noise)
    mvskit("convert", source, "--to", "idr", "--resize", "70x37", "-o", tmp_path / "out")
    expected = cv2.resize(noise, (70, 37), interpolation=cv2.INTER_AREA)
    assert np.abs(cv2.imread(str(tmp_path / "out/image/000000.png")).astype(int) - expected).max() <= 1


LENSES = {
    "SIMPLE_PINHOLE": [],
    "SIMPLE_RADIAL": [-0.2],
    "RADIAL": [-0.2, 0.1],
    "OPENCV": [-0.2, 0.1, 0.02, -0.03],
    "FULL_OPENCV": [-0.2, 0.1, 0.02, -0.03, 0.05, 0.1, -0.1, 0.2],
    "OPENCV_FISHEYE": [0.1, -0.2, 0.3, 0.1],
    "SIMPLE_RADIAL_FISHEYE": [0.1],
    "RADIAL_FISHEYE": [0.1, -0.2],
    "THIN_PRISM_FISHEYE": [0.1, -0.2, 0.02, -0.03, 0.3, 0.1, 0.04, -0.02],
    "FOV": [0.9],
    "SIMPLE_FISHEYE": [],
    "FISHEYE": [],
}
RAMP = np.dstack([*np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1])), np.zeros(SIZE[::-1])]).astype(np.uint8)


def assert_ramp_was_sampled_at(path, expected):
    inside = ((expected > 0) & (expected < np.array(SIZE) - 1)).all(axis=1)
    assert inside.mean() > 0.8
    assert np.abs(cv2.imread(str(path)).reshape(-1, 3)[inside, :2] - expected[inside]).max() < 0.501


@pytest.mark.parametrize("model", LENSES)
def test_undistortion_follows_pycolmap(mvskit, tmp_path, model):
    camera = pycolmap.Camera.create_from_model_id(1, pycolmap.CameraModelId(model), 110, *SIZE)
    camera.params = [*camera.params[: len(camera.params) - len(LENSES[model])], *LENSES[model]]
    reconstruction = pycolmap.Reconstruction()
    reconstruction.add_camera_with_trivial_rig(camera)
    reconstruction.add_image_with_trivial_frame(
        pycolmap.Image(name="a.png", camera_id=1, image_id=7), pycolmap.Rigid3d()
    )
    rays = (
        np.c_[RAMP.reshape(-1, 3)[:, :2] + 0.5, np.ones(SIZE[0] * SIZE[1])]
        @ np.linalg.inv(camera.calibration_matrix()).T
    )
    for write in (reconstruction.write_binary, reconstruction.write_text):
        project_folder = tmp_path / write.__name__
        for name in ("images", "sparse/0"):
            (project_folder / name).mkdir(parents=True)
        write(project_folder / "sparse/0")
        cv2.imwrite(str(project_folder / "images/a.png"), RAMP)
        mvskit("convert", project_folder, "--to", "nerfstudio", "-o", project_folder / "out")
        assert_ramp_was_sampled_at(project_folder / "out/images/00000000.png", camera.img_from_cam(rays) - 0.5)


def test_cleaned_images_are_undistorted_as_opencv_would(mvskit, tmp_path):
    for name in ("Cleaned/scan1", "Calibration/cal18"):
        (tmp_path / "dtu" / name).mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "dtu/Cleaned/scan1/clean_001_3_r5000.png"), RAMP)
    np.savetxt(tmp_path / "dtu/Calibration/cal18/pos_001.txt", K @ pose_of(1)[:3])
    lens = np.array([-0.3, 0.2, 0.01, -0.02, 0.1])
    toolbox = {"fc_left": [300.0, 300], "kc_left": -lens, "fc_right": np.diag(K)[:2], "kc_right": lens}
    scipy.io.savemat(tmp_path / "dtu/Calibration/cal18/Calib_Results_stereo.mat", toolbox)
    mvskit("convert", tmp_path / "dtu", "--to", "colmap", "-o", tmp_path / "out")
    expected = cv2.initUndistortRectifyMap(K, lens, None, K, SIZE, cv2.CV_32FC2)[0].reshape(-1, 2)
    assert_ramp_was_sampled_at(tmp_path / "out/images/00000000.png", expected)


@pytest.mark.parametrize("flags", [[], ["--text"]])
def test_pycolmap_reads_the_points_that_were_carried_over(mvskit, data_dir, tmp_path, flags):
    source = data_dir / "multiview/colmap/vesta/bin"
    mvskit("convert", source, "--to", "colmap", "--scale", 0.5, "-o", tmp_path / "out", *flags)
    before, after = pycolmap.Reconstruction(source), pycolmap.Reconstruction(tmp_path / "out/sparse/0")
    positions = [sorted(tuple(point.xyz) for point in model.points3D.values()) for model in (before, after)]
    assert positions[0] == positions[1]
    after.update_point_3d_errors()
    assert after.compute_mean_reprojection_error() < 1e-6


def test_depth_ranges_come_from_sparse_points(mvskit, data_dir, tmp_path):
    source = data_dir / "multiview/colmap/crane_mast/txt"
    mvskit("convert", source, "--to", "mvsnet", "-o", tmp_path / "out")
    model = pycolmap.Reconstruction(source)
    image = model.find_image_with_name("crane_mast_3.jpg")
    seen = [model.points3D[point.point3D_id].xyz for point in image.get_observation_points2D()]
    depths = (image.cam_from_world() * np.array(seen))[:, 2]
    near, _, _, far = read_cam(tmp_path / "out/cams/00000002_cam.txt")[2]
    assert np.mean((depths > near) & (depths < far)) > 0.97 and near > 0.9 * depths.min() and far < 1.1 * depths.max()


def test_dtu_gets_ranges_and_sources_like_mvsnets(mvskit, data_dir, tmp_path):
    mvskit("convert", data_dir / "dtu/official", "--to", "mvsnet", "-o", tmp_path / "out")
    ours, theirs = (
        [line.split()[1::2] for line in path.read_text().splitlines()[2::2]]
        for path in (tmp_path / "out/pair.txt", data_dir / "dtu/lists/pair.txt")
    )
    assert np.mean([len(set(a[:4]) & set(b)) for a, b in zip(ours, theirs, strict=True)]) > 3.5
    ranges = np.array([read_cam(path)[2] for path in (tmp_path / "out/cams").iterdir()])
    assert 400 < np.median(ranges[:, 0]) < 600 and 750 < np.median(ranges[:, 3]) < 1100


def test_idrs_sphere_is_kept_or_estimated(mvskit, data_dir, tmp_path):
    given = np.load(data_dir / "dtu/idr/scan65/cameras_sphere.npz")["scale_mat_0"]
    mvskit("convert", data_dir / "dtu/idr/scan65/cameras_sphere.npz", "--to", "idr", "-o", tmp_path / "kept")
    assert np.array_equal(np.load(tmp_path / "kept/cameras.npz")["scale_mat_2"], given)
    mvskit("convert", data_dir / "multiview/templeSparseRing", "--to", "idr", "-o", tmp_path / "found")
    sphere = np.load(tmp_path / "found/cameras.npz")["scale_mat_0"]
    published_box = np.array([[-0.073568, 0.021728, -0.012445], [0.028855, 0.181892, 0.062736]])
    assert 0.5 < np.linalg.norm(published_box - sphere[:3, 3], axis=1).max() / sphere[0, 0] < 1


def test_opencv_reads_a_2006_scene_in_the_2014_form(mvskit, data_dir, tmp_path):
    source = data_dir / "middlebury2006/HalfSize/Aloe"
    stored = cv2.imread(str(source / "disp1.png"), cv2.IMREAD_GRAYSCALE)
    expected = np.where(stored > 0, stored / 2, np.inf)
    mvskit("convert", source, "--to", "middlebury", "-o", tmp_path / "whole")
    assert np.array_equal(cv2.imread(str(tmp_path / "whole/disp0GT.pfm"), cv2.IMREAD_UNCHANGED), expected)
    calib = dict(line.split("=") for line in (tmp_path / "whole/calib.txt").read_text().splitlines())
    assert (calib["doffs"], calib["baseline"], calib["cam0"][:6]) == ("135", "160", "[1870 ")
    mvskit("convert", source, "--to", "middlebury", "--crop", "300x200+50+60", "-o", tmp_path / "cut")
    cut = cv2.imread(str(tmp_path / "cut/disp0GT.pfm"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_allclose(cut, expected[60:260, 50:350], atol=1e-4)


def test_numpy_files_of_every_kind_give_the_same_camera(mvskit, tmp_path):
    projection = np.vstack([K @ pose_of(2)[:3], [0, 0, 0, 1]])
    kinds = [projection, -projection, 7 * projection[:3], np.asfortranarray(projection), projection.astype(">f8")]
    np.savez_compressed(
        tmp_path / "cameras.npz", note=np.array([None]), **{f"world_mat_{i}": p for i, p in enumerate(kinds)}
    )
    for view in mvskit("info", tmp_path)["views"]:
        np.testing.assert_allclose(view["k"], split(projection)[0], atol=1e-9)
        np.testing.assert_allclose(view["cam_from_world"], pose_of(2), atol=1e-9)


def test_nerfstudio_gets_depth_in_its_default_unit(mvskit, source, tmp_path):
    mvskit("convert", source, "--to", "nerfstudio", "-o", tmp_path / "out")
    frame = json.loads((tmp_path / "out/transforms.json").read_text())["frames"][0]
    np.testing.assert_allclose(np.load(tmp_path / "out" / frame["depth_file_path"]) * 1e-3, 600, rtol=1e-6)


def test_skew_is_drawn_out_for_a_layout_that_cannot_hold_it(mvskit, source, tmp_path):
    cv2.imwrite(str(source / "images/00000000.png"), RAMP)
    write_cam(source / "cams/00000000_cam.txt", K + [[0, 20, 0], [0, 0, 0], [0, 0, 0]], pose_of(0), [425, 2.5])
    assert "skew" in mvskit("convert", source, "--to", "colmap", "-o", tmp_path / "out")["notes"][0]
    x, y = RAMP.reshape(-1, 3)[:, :2].T
    assert_ramp_was_sampled_at(tmp_path / "out/images/00000000.png", np.c_[x + 20 * (y - K[1, 2]) / K[1, 1], y])


def test_a_damaged_image_is_named_and_nothing_is_left(source, tmp_path):
    damaged = source / "images/00000003.png"
    damaged.write_bytes(damaged.read_bytes()[:200])
    done = subprocess.run(
        [BINARY, "convert", source, "--to", "mvsnet", "-o", tmp_path / "out"], capture_output=True, text=True
    )
    assert done.returncode == 1 and str(damaged) in done.stderr and not (tmp_path / "out").exists()
