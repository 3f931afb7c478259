"""The Python package: the command's digits, arrays, errors, and other processes."""

import inspect
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import mvskit as kit
import numpy as np
import pytest
from dtu_scenes import CENTRE, K, hills, pose, read_ply, write_idr_scene, write_ply, write_reference
from panels import BOARD, WALL, Stage
from wall_scene import read_points

SCANS = [1, 4, 9, 10, 11, 12]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("python")
    for scan in SCANS:
        write_reference(root / "DTU", scan)
        vertices, faces = hills(scan, 1.0)
        write_ply(root / f"meshes/scan{scan}.ply", vertices + [0, 0, 0.1 * scan], faces)
    write_idr_scene(root / "idr", {view: np.full((1200, 1600), 50 * view, np.uint8) for view in range(4)})
    return root


def figures(result):
    return [{key: scan[key] for key in ("scan", "points", "accuracy", "completeness")} for scan in result["scans"]]


def test_every_command_has_a_function_whose_types_list_its_flags():
    for command, flags in kit._native.flags().items():
        function = getattr(kit, command.replace(" ", "_"))
        parameters = inspect.signature(function).parameters
        typed = set()
        if "options" in parameters:
            typed = set(getattr(kit.options, parameters["options"].annotation[len("Unpack[o.") : -1]).__annotations__)
        keywords = {"from_" if flag == "from" else flag.replace("-", "_") for flag in flags}
        assert keywords - set(parameters) == typed - {"threads", "progress"}, command


def test_paths_and_arrays_give_the_commands_digits(mvskit, root):
    path, dataset = root / "meshes/scan4.ply", root / "DTU"
    printed = mvskit(
        "score", "dtu", path, "--dataset", dataset, "--seed", 3, "--tag", "light=3", "--thresholds", "0.5,1"
    )
    options = {"dataset": dataset, "seed": 3, "tag": {"light": 3}, "thresholds": [0.5, 1]}
    result = kit.score_dtu(path, **options)
    assert result == printed and result.overall == (result.accuracy.mean + result.completeness.mean) / 2
    assert f"{result.accuracy.mean:.4f}" in repr(result) and repr(pickle.loads(pickle.dumps(result))) == repr(result)

    mesh = kit.read_surface(path)
    strided = np.c_[mesh.points, mesh.points][:, 3:]
    for points in (
        mesh.points,
        mesh.points.astype(">f8"),
        strided,
        np.asfortranarray(mesh.points),
        mesh.points.tolist(),
    ):
        assert figures(kit.score_dtu(points, mesh.faces, scan=4, **options)) == figures(printed)

    printed = mvskit("score", "cloud", path, "--reference", root / "meshes/scan1.ply")
    assert kit.score_cloud(mesh.points, mesh.faces, reference=root / "meshes/scan1.ply").chamfer == printed["chamfer"]


def test_a_kept_scorer_needs_no_file_and_copies_no_points(tmp_path):
    write_reference(tmp_path, 1)
    scorer = kit.Scorer(tmp_path, 1)
    copy = pickle.loads(pickle.dumps(scorer))
    (tmp_path / "Points/stl/stl001_total.ply").unlink()
    points = np.repeat(hills(1, 0.3)[0].astype("f4"), 20, axis=0)
    tracemalloc.start()
    result = scorer(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.overall == copy(points).overall == 0 and peak < points.nbytes / 10


@pytest.mark.parametrize(
    ("points", "faces", "error", "words"),
    [
        (np.zeros((3, 5)), None, ValueError, r"\(3, 5\); expected \(N, 3\)"),
        (np.zeros((5, 3), int), None, TypeError, "int64; expected float32 or float64"),
        (np.zeros((5, 3)), [[0, 1, 5]], ValueError, "expected 0 to 4"),
        (np.zeros((5, 3)), [[0, 1, 2, 3]], ValueError, r"expected \(M, 3\)"),
        (np.zeros((0, 3)), None, kit.InputError, "no finite point"),
        (hills(1, 1.0)[0] / 1000, None, kit.InputError, "--unit m"),
    ],
)
def test_wrong_arrays_say_what_was_expected(root, points, faces, error, words):
    with pytest.raises(error, match=words):
        kit.score_dtu(points, faces, dataset=root / "DTU", scan=1)


def test_errors_and_warnings_are_typed(root):
    path, dataset = root / "meshes/scan1.ply", root / "DTU"
    with pytest.raises(kit.FileError, match="absent.ply"):
        kit.score_dtu(root / "absent.ply", dataset=dataset, scan=1)
    with pytest.raises(kit.OptionError, match="cutoff"):
        kit.score_dtu(path, dataset=dataset, cutoff=-1)
    with pytest.raises(TypeError, match="no option `cut_off`"):
        kit.score_dtu(path, dataset=dataset, cut_off=5)
    with pytest.raises(TypeError, match="one scan"):
        kit.Scorer(dataset, 1, no_mask=np.True_)(path, scan=4)
    with pytest.warns(kit.MvskitWarning, match="NaN"):
        kit.score_dtu(np.r_[hills(1, 1.0)[0], [[np.nan] * 3]], dataset=dataset, scan=1)


def test_reconstruct_takes_its_limits_as_sequences(tmp_path):
    scene, box = Stage([WALL, BOARD]).write(tmp_path), np.array([-2000, 0, 0, 0, 1500, np.inf])
    report = kit.reconstruct(
        scene, output=tmp_path / "out", device="cpu", depth_range=(4300, np.inf), bounds=box, no_masks=True
    )
    points = read_points(tmp_path / "out/cloud.ply")
    assert (
        report.points == len(points) > 1000 and np.abs(np.median(points[:, 2]) - 5200) < 5 and points[:, 0].max() <= 0
    )


def test_other_threads_run_and_ctrl_c_stops_the_work(root, tmp_path):
    # A shell starts its background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The signal can only be sent if the GIL is free, and the work would take a minute.
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        kit.simulate_street(tmp_path / "street", sequences=3, frames=100, threads=1)
    assert not list(tmp_path.glob("street/0001/images/*"))


def test_maps_images_and_meshes_as_arrays():
    texture = np.random.default_rng(0).integers(0, 256, (120, 210, 3), np.uint8)
    disparity = kit.stereo(texture[:, :-10], texture[:, 10:]).disparity
    assert np.median(disparity) == pytest.approx(10, abs=0.1)
    assert kit.score_disparity(np.full((4, 5), 13.0), reference=np.full((4, 5), 10.0)).all.mean_error == 3
    holed = np.ma.masked_equal(np.tile([0.0, 10, 10, 10, 10], (4, 1)), 0)
    assert kit.score_disparity(np.full((4, 5), 10.0), reference=holed).all.mean_error == 0
    with pytest.warns(kit.MvskitWarning, match="unit"):
        assert kit.score_depth(np.full((4, 5), 4.0), reference=np.full((4, 5), 2.0)).l1_inv_with_sky == 0.25
    assert kit.score_images(np.full((9, 9, 3), 0.6), reference=np.full((9, 9, 3), 0.5)).psnr == pytest.approx(20, 1e-5)

    assert kit.score_images(np.full((9, 9, 3), 51, "u1"), reference=np.full((9, 9, 3), 0.3)).psnr == pytest.approx(
        20, 1e-5
    )

    normals = np.random.default_rng(0).normal(size=(20_000, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    ball = kit.mesh(CENTRE + 40 * normals, normals, depth=6)
    assert np.abs(np.linalg.norm(ball.points - CENTRE, axis=1) - 40).max() < 0.3
    rotation, centre = pose(0)
    cam_from_world = np.r_[np.c_[rotation, -rotation @ centre], [[0, 0, 0, 1]]]
    view = {"K": K, "cam_from_world": cam_from_world, "width": 1600, "height": 1200}
    assert kit.render_view(ball.points, ball.faces, view).depth[619, 823] == pytest.approx(560, abs=0.2)
    assert kit.render_view(ball.points, None, view).depth[619, 823] == pytest.approx(560, abs=0.2)


def brightness(scene, index):
    return scene[index].image.mean()


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_scene_loads_in_worker_processes(root, start):
    scene = kit.open(root / "idr", scale=0.25)
    view = scene[-1]
    assert (len(scene), view.id, view.image.shape, view.mask.dtype, view.depth) == (4, 3, (300, 400, 3), bool, None)
    np.testing.assert_allclose(view.K[0], [K[0, 0] / 4, 0, (K[0, 2] + 0.5) / 4 - 0.5], atol=1e-6)
    np.testing.assert_allclose(np.linalg.inv(view.cam_from_world)[:3, 3], pose(3)[1])
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool:
        assert list(pool.map(brightness, [scene] * 4, range(4), timeout=60)) == [0, 50, 100, 150]


def test_tensors_and_data_loaders(root):
    torch = pytest.importorskip("torch")
    points = hills(1, 1.0)[0]
    scorer = kit.Scorer(root / "DTU", 1)
    assert scorer(torch.tensor(points, requires_grad=True)).overall == scorer(points).overall
    for start in ("fork", "spawn"):
        loader = torch.utils.data.DataLoader(kit.open(root / "idr"), 2, num_workers=2, multiprocessing_context=start)
        assert [batch["image"][:, 0, 0, 0].tolist() for batch in loader] == [[0, 50], [100, 150]]


def test_a_failed_scan_leaves_the_others_in_the_error(root, tmp_path):
    (tmp_path / "scan4.ply").write_text("ply\n")
    paths = [root / "meshes/scan1.ply", tmp_path / "scan4.ply"]
    for executor in (None, ThreadPoolExecutor(2)):
        with pytest.raises(kit.MvskitError, match="scan4.ply") as failure:
            kit.score_dtu(paths, dataset=root / "DTU", executor=executor)
        assert [scan.scan for scan in failure.value.result.scans] == [1] and failure.value.result.mean is None


def test_a_dask_cluster_gives_the_local_result_though_a_worker_is_killed(root, tmp_path):
    from distributed import Client, LocalCluster

    options = {"dataset": root / "DTU", "sensitivity": True, "threads": 1, "name": "ours"}
    local = kit.score_dtu(root / "meshes", output=tmp_path / "local.json", **options)
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client, ThreadPoolExecutor(1) as background:
        workers = list(client.run(os.getpid).values())
        options |= {"output": tmp_path / "dask.json", "executor": client.get_executor()}
        batch = background.submit(kit.score_dtu, root / "meshes", **options)
        while not (batch.done() or list(tmp_path.glob("dask.json.parts/*.json"))):
            time.sleep(0.005)
        os.kill(workers[0], signal.SIGKILL)
        assert not batch.done()
        assert batch.result(120) == local
    assert (tmp_path / "dask.json").read_text() == (tmp_path / "local.json").read_text()


def test_dtueval_prints_and_writes_what_the_port_does(data_dir, tmp_path):
    edge = data_dir / "scoring/edge"
    flags = ["--data", edge / "rec.ply", "--mode", "pcd", "--dataset", edge, f"--vis_out={tmp_path}", "--results_json"]
    done = subprocess.run(
        [sys.executable, "-m", "mvskit", "dtueval", *flags], capture_output=True, text=True, check=True
    )
    assert done.stdout == "2.8 4.5625 3.68125\n"
    means = {"mean_d2s": 2.8, "mean_s2d": 4.5625, "overall": 3.68125}
    assert (tmp_path / "results.json").read_text() == json.dumps(means, indent=1)
    assert read_ply(tmp_path / "vis_001_d2s.ply").dtype == np.float64
    colours = read_ply(tmp_path / "vis_001_d2s.ply", ["red", "green", "blue"]).tolist()
    assert [colours[k] for k in (0, 1, 3, 5)] == [[255, 230, 230], [255, 140, 140], [0, 255, 0], [255, 204, 204]]
    assert read_ply(tmp_path / "vis_001_s2d.ply", ["red", "green", "blue"])[1].tolist() == [0, 0, 255]
