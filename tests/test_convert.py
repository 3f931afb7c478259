"""`convert` against the readers that its outputs are meant for."""

import itertools
import json
import subprocess
import zipfile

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
    k, pose, depth_line = read_cam(output / "cams/00000003_cam.txt")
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
    assert depth_line == pytest.approx([0.425, 0.0025])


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


DTU_K = np.array([[2892.33, 0, 823.205], [0, 2883.175, 619.071], [0, 0, 1]])
TRAINING_K = np.array([[361.54125, 0, 82.900625], [0, 360.3975, 66.383875], [0, 0, 1]])


def put(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)


def put_view(camera, k, image, width, height):
    camera.parent.mkdir(parents=True)
    write_cam(camera, k, np.eye(4), [425, 2.5])
    put(image, np.zeros((height, width, 3), np.uint8))


@pytest.mark.parametrize("size", ["640x512", "384x384", "1554x1162"])
def test_a_crop_to_the_size_of_a_known_copy_keeps_its_k(mvskit, tmp_path, size):
    put_view(tmp_path / "in/cams/00000000_cam.txt", DTU_K, tmp_path / "in/images/00000000.png", 1600, 1200)
    for layout in LAYOUTS:
        mvskit("convert", tmp_path / "in", "--to", layout, "--crop", f"{size}+0+0", "-o", tmp_path / layout)
        np.testing.assert_allclose(mvskit("info", tmp_path / layout)["views"][0]["k"], DTU_K, atol=1e-6)


def tilted_plane(k, width, height):
    x, y = np.meshgrid(np.arange(width), np.arange(height))
    return (650 / (1 - (x - k[0, 2]) / k[0, 0] - (y - k[1, 2]) / k[1, 1])).astype(np.float32)


@pytest.mark.parametrize("maps", ["depth_est", "Depths/scan1_train", "Depths_raw/scan1"])
def test_mvsnets_depths_land_where_dividing_k_puts_them(mvskit, tmp_path, maps):
    scene, output = tmp_path / "in", tmp_path / "out"
    if maps == "depth_est":
        put_view(scene / "cams/00000000_cam.txt", DTU_K, scene / "images/00000000.jpg", 1600, 1200)
        put(scene / maps / "00000000.pfm", tilted_plane(np.diag([0.25, 0.25, 1]) @ DTU_K, 400, 296))
    else:
        image = scene / "Rectified/scan1_train/rect_001_3_r5000.png"
        put_view(scene / "Cameras/train/00000000_cam.txt", TRAINING_K, image, 640, 512)
        plane = tilted_plane(DTU_K, 1600, 1200) if "raw" in maps else tilted_plane(TRAINING_K, 160, 128)
        put(scene / maps / "depth_map_0000.pfm", plane)
    mvskit("convert", scene, "--to", "mvsnet", "-o", output)
    depth = cv2.imread(str(next(output.glob("depth*/*.pfm"))), cv2.IMREAD_UNCHANGED)
    expected = tilted_plane(read_cam(output / "cams/00000000_cam.txt")[0], *depth.shape[::-1])
    assert np.abs(depth - expected)[:-20, :-4].max() < 0.01


def test_losing_an_idr_image_shifts_no_camera(mvskit, source, tmp_path):
    output = tmp_path / "out"
    mvskit("convert", source, "--views", "1,3", "--to", "idr", "-o", output)
    (output / "image/000003.png").unlink()
    [view] = mvskit("info", output)["views"]
    np.testing.assert_allclose(view["cam_from_world"], pose_of(1), atol=1e-9)


@pytest.mark.parametrize("line", [[425, 2.5], [425, 935], [425, 2.5, 128], [425, 2, 256, 1065]])
def test_the_depth_line_keeps_its_form(mvskit, source, tmp_path, line):
    write_cam(source / "cams/00000000_cam.txt", K, pose_of(0), line)
    for scale in (1, 2):
        mvskit("convert", source, "--to", "mvsnet", "--world-scale", scale, "-o", tmp_path / str(scale))
        expected = [number * factor for number, factor in zip(line, [scale, scale, 1, scale], strict=False)]
        assert read_cam(tmp_path / f"{scale}/cams/00000000_cam.txt")[2] == expected


def test_nerfstudios_points_return_to_the_original_world(mvskit, source, tmp_path):
    scene = tmp_path / "nerfstudio"
    mvskit("convert", source, "--to", "nerfstudio", "-o", scene)
    transforms = json.loads((scene / "transforms.json").read_text())
    transforms |= {"ply_file_path": "pc.ply", "applied_transform": [[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 10]]}
    (scene / "transforms.json").write_text(json.dumps(transforms))
    fields = [f"float {axis}" for axis in "xyz"] + [f"uchar {channel}" for channel in ("red", "green", "blue")]
    header = "".join(f"property {field}\n" for field in fields)
    (scene / "pc.ply").write_text(f"ply\nformat ascii 1.0\nelement vertex 1\n{header}end_header\n1 3 8 40 50 60\n")
    mvskit("convert", scene, "--to", "colmap", "-o", tmp_path / "out")
    [point] = pycolmap.Reconstruction(tmp_path / "out/sparse/0").points3D.values()
    assert (point.xyz.tolist(), point.color.tolist()) == ([1, 2, 3], [40, 50, 60])


def test_pixelnerfs_inverses_and_camera_mats_are_passed_over(mvskit, tmp_path):
    k, sphere, matrices = np.diag([0.25, 0.25, 1]) @ DTU_K, np.diag([200.0, 200, 200, 1]), {}
    for index in range(2):
        put(tmp_path / f"scan8/image/{index:06}.png", np.zeros((300, 400, 3), np.uint8))
        world = np.vstack([k @ pose_of(index)[:3], [0, 0, 0, 1]])
        for name, matrix in {"world": world, "scale": sphere, "camera": np.diag([2 / 400, 2 / 300, 1, 1])}.items():
            matrices |= {f"{name}_mat_{index}": matrix, f"{name}_mat_inv_{index}": np.linalg.inv(matrix)}
    np.savez(tmp_path / "scan8/cameras.npz", **matrices)
    views = mvskit("info", tmp_path)["views"]
    np.testing.assert_allclose([view["k"] for view in views], [k, k], atol=1e-9)
    np.testing.assert_allclose([view["cam_from_world"] for view in views], [pose_of(0), pose_of(1)], atol=1e-9)


def test_a_squeezed_mvs_synth_frame_says_that_its_centre_moved(mvskit, tmp_path):
    put(tmp_path / "0000/images/0000.png", np.zeros((540, 810, 3), np.uint8))
    (tmp_path / "0000/poses").mkdir()
    pose = {"f_x": 578, "f_y": 578, "c_x": 480, "c_y": 270, "extrinsic": np.eye(4).tolist()}
    (tmp_path / "0000/poses/0000.json").write_text(json.dumps(pose))
    report = mvskit("info", tmp_path / "0000")
    assert report["views"][0]["k"][0][2] == 405 and any("c_x" in sentence for sentence in report["assumptions"])


def test_cleaned_images_are_fetched_with_their_lens(mvskit, tmp_path):
    lens = "SampleSet/MVS Data/Calibration/cal18/Calib_Results_stereo.mat"
    members = {
        "SampleSet": [lens, "SampleSet/MVS Data/Calibration/cal18/pos_001.txt"],
        "Cleaned": ["Cleaned/scan1/clean_001_3_r5000.png"],
    }
    for name, paths in members.items():
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            for path in paths:
                archive.writestr(path, "content")
    mvskit("download", "dtu", "--scan", 1, "--only", "cleaned", "--from", tmp_path, "-o", tmp_path / "out")
    assert (tmp_path / "out" / lens).read_text() == "content"
