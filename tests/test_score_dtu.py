"""`score dtu` on the inputs that go wrong in practice."""

import json

import numpy as np
import pytest
from dtu_scenes import (
    CENTRE,
    SCALE_MAT,
    hills,
    projection,
    read_ply,
    write_calibration,
    write_colmap_scene,
    write_idr_scene,
    write_ply,
    write_reference,
)
from scipy.io import savemat
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

IDR = [24, 37, 40, 55, 63, 65, 69, 83, 97, 105, 106, 110, 114, 118, 122]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("DTU data")
    for scan in [1, 4, 9, *IDR]:
        write_reference(root, scan)
    write_calibration(root)
    return root


@pytest.fixture
def score(mvskit, dataset):
    return lambda *arguments: mvskit("score", "dtu", *arguments, "--dataset", dataset)


@pytest.fixture
def refuse(mvskit_fails, dataset):
    return lambda *arguments, **how: mvskit_fails("score", "dtu", *arguments, "--dataset", dataset, **how)


def cloud(scan, lifted=0.0):
    return hills(scan, 0.6)[0] + [0, 0, lifted]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_thinning_and_distances_agree_with_scipy(score, dataset, tmp_path, dtype):
    rng = np.random.default_rng(0)
    points = np.repeat(cloud(1), 20, axis=0)
    points = (points + rng.normal(0, 0.2, points.shape) * rng.choice([1, 40], (len(points), 1), p=[0.97, 0.03])).astype(
        dtype
    )
    path = write_ply(tmp_path / "scan1.ply", points, dtype=dtype)
    scan = score(path, "--save-thinned", tmp_path / "kept.ply", "--save-errors", tmp_path / "errors")["scans"][0]

    kept = read_ply(tmp_path / "kept.ply")
    assert kept.dtype == dtype and len(kept) == scan["points"]["thinned"] < 0.7 * len(points)
    distance, source = cKDTree(points).query(kept)
    assert distance.max() == 0 and (np.diff(source) > 0).all()
    assert not cKDTree(kept).query_pairs(0.2) and cKDTree(kept).query(points)[0].max() <= 0.2

    reference = read_ply(dataset / "Points/stl/stl001_total.ply")
    in_mask = (np.abs(kept - CENTRE) < 50.5).all(1)
    to_reference = cKDTree(reference).query(kept)[0]
    scored = in_mask & (kept >= CENTRE - 50).all(1) & (to_reference < 20)
    for side, values in [("accuracy", to_reference[scored]), ("completeness", cKDTree(kept).query(reference)[0])]:
        figures = [scan[side][name] for name in ("count", "mean", "median", "variance")]
        assert figures == pytest.approx([len(values), values.mean(), np.median(values), values.var(ddof=1)], rel=1e-12)
        assert scan["histograms"][side] == np.histogram(values, 20 * np.linspace(0, 1, 101) ** 2)[0].tolist()
    assert scan["accuracy"]["discarded"] == (in_mask & ~scored).sum() > 0

    colours = read_ply(tmp_path / "errors/scan1_accuracy.ply", ["red", "green", "blue"])
    assert (colours[~in_mask] == [0, 0, 255]).all() and (colours[in_mask & ~scored] == [0, 255, 0]).all()
    assert (colours[scored, 1] == np.round(255 * (1 - np.minimum(to_reference[scored], 10) / 10))).all()


def test_the_file_decides_between_cloud_and_mesh(score, tmp_path):
    vertices, faces = hills(1, 1.0)
    for faces_written, kind, most_mm in [(None, "points", 0.7), ([], "points", 0.7), (faces, "mesh", 0.17)]:
        scan = score(write_ply(tmp_path / "scan1.ply", vertices, faces_written))["scans"][0]
        assert scan["representation"] == kind and most_mm / 2 < scan["completeness"]["mean"] < most_mm


def test_non_finite_points_are_dropped_and_counted(score, tmp_path):
    clean = score(write_ply(tmp_path / "scan1.ply", cloud(1, 0.5)))["scans"][0]
    dirty = score(write_ply(tmp_path / "scan1.ply", np.r_[cloud(1, 0.5), [[np.nan, 0, 0], [0, np.inf, 0]]]))["scans"][0]
    assert dirty["points"]["non_finite"] == 2 and dirty["overall"] == clean["overall"]


def test_a_misplaced_surface_is_diagnosed_and_the_named_flag_puts_it_right(score, refuse, tmp_path):
    right = score(write_ply(tmp_path / "scan24.ply", cloud(24, 0.5), dtype="f8"))["mean"]
    path = tmp_path / "moved/scan24.ply"

    assert "--unit m" in refuse(write_ply(path, cloud(24, 0.5) / 1000, dtype="f8")).stderr
    assert "--unit m" in refuse(path, "--unit", "cm").stderr and "--unit m" in refuse(path, "--align", "icp").stderr
    assert score(path, "--unit", "m")["mean"] == pytest.approx(right)

    message = refuse(write_ply(path, cloud(24, 0.5)[:, [0, 2, 1]] * [1, 1, -1], dtype="f8")).stderr
    (tmp_path / "axes.txt").write_text(message.split("the rows")[1])
    assert score(path, "--transform", tmp_path / "axes.txt")["mean"] == pytest.approx(right)

    assert "--cameras" in refuse(write_ply(path, (cloud(24, 0.5) - CENTRE) / 90, dtype="f8")).stderr
    write_idr_scene(tmp_path / "data/scan24", {})
    undone = score(path, "--cameras", tmp_path / "data")
    assert undone["mean"] == pytest.approx(right) and undone["scans"][0]["placement"]["steps"] == ["scale_mat"]

    assert "in place before" in refuse(tmp_path / "scan24.ply", "--cameras", tmp_path / "data").stderr
    camera_file = tmp_path / "data/scan24/cameras.npz"
    assert "is an input" in refuse(path, "--cameras", tmp_path / "data", "-o", camera_file, status=2).stderr
    write_idr_scene(tmp_path / "one", {})
    other = write_ply(tmp_path / "moved/scan37.ply", (cloud(37) - CENTRE) / 90)
    assert "several scans" in refuse(path, other, "--cameras", tmp_path / "one").stderr

    np.savez(tmp_path / "data/scan24/cameras_sphere.npz", world_mat_0=projection(0), scale_mat_0=SCALE_MAT * 2)
    assert "different scale_mats" in refuse(path, "--cameras", tmp_path / "data").stderr
    assert score(path, "--cameras", tmp_path / "data/scan{scan}/cameras.npz")["mean"] == pytest.approx(right)


def test_another_scans_surface_is_scored_with_a_warning_that_names_it(score, tmp_path):
    warnings = score(write_ply(tmp_path / "fused.ply", cloud(37)), "--scan", 24)["scans"][0]["warnings"]
    assert any("--scan 37" in warning for warning in warnings)
    assert score(tmp_path / "fused.ply", "--scan", 37)["scans"][0]["warnings"] == []


def test_a_warning_reaches_the_table(mvskit, score, tmp_path):
    score(write_ply(tmp_path / "scan37.ply", cloud(37)), "--scan", 24, "-o", tmp_path / "ours.json")
    text = mvskit("compare", tmp_path / "ours.json", "--table", "scans")["text"]
    assert "§ ours was scored with a warning: scan37.ply seems to be scan 37, but is scored as scan 24" in text


def test_a_surface_of_the_table_alone_is_scored_and_leaves_no_mean(mvskit, mvskit_fails, tmp_path):
    dataset, table = tmp_path / "DTU", cloud(4) * [1, 1, 0] + [0, 0, 665]
    for scan in (1, 4):
        write_reference(dataset, scan)
    write_ply(dataset / "Points/stl/stl004_total.ply", np.r_[cloud(4), table])
    savemat(dataset / "SampleSet/MVS Data/ObsMask/Plane4.mat", {"P": np.array([[0.0], [0], [-1], [660]])})
    write_ply(tmp_path / "ours/scan1.ply", cloud(1))
    bare = write_ply(tmp_path / "ours/scan4.ply", table - [0, 0, 0.5])
    command = ["score", "dtu", tmp_path / "ours", "--dataset", dataset, "-o", tmp_path / "ours.json"]
    result = mvskit(*command)
    scan = result["scans"][1]
    assert scan["accuracy"]["mean"] == 0.5 and scan["completeness"]["discarded"] == len(table)
    assert scan["completeness"]["mean"] is scan["overall"] is result["mean"] is None
    printed = mvskit_fails(*command, status=0).stdout
    assert "NaN" not in printed and "no mean: 1 of 2 scans" in printed
    assert "no overall score" in mvskit("compare", tmp_path / "ours.json")["text"]
    assert mvskit_fails("dtueval", "--data", bare, "--scan", 4, "--dataset_dir", dataset, "--no_vis").stdout == ""


def test_cameras_are_paired_by_view_and_icp_refines(score, refuse, tmp_path):
    rotation, shift = Rotation.from_rotvec([0.4, -1.1, 2.0]).as_matrix(), np.array([3.0, -1, 2])
    views = np.random.default_rng(0).permutation(49)[:30]
    write_colmap_scene(tmp_path / "sfm", views, 0.011, rotation, shift)
    path = write_ply(tmp_path / "scan24.ply", 0.011 * cloud(24, 1.0) @ rotation.T + shift, dtype="f8")
    assert "--align cameras" in refuse(path).stderr
    assert "--align cameras" in refuse(path, "--cameras", tmp_path / "sfm").stderr

    lifted = score(write_ply(tmp_path / "lifted/scan24.ply", cloud(24, 1.0), dtype="f8"))["mean"]
    aligned = score(path, "--cameras", tmp_path / "sfm", "--align", "cameras")
    assert aligned["mean"] == pytest.approx(lifted) and aligned["protocol"]["align"] == "cameras"
    assert aligned["scans"][0]["placement"]["cameras"] == {"rms_mm": pytest.approx(0, abs=1e-6), "pairs": 30}

    refined = score(path, "--cameras", tmp_path / "sfm", "--align", "icp")["scans"][0]
    assert refined["placement"]["unrefined"] == pytest.approx(lifted) and refined["accuracy"]["mean"] < 0.15
    matrix = np.array(refined["placement"]["dtu_from_surface"])
    assert np.abs(read_ply(path) @ matrix[:3, :3].T + matrix[:3, 3] - cloud(24)).max() < 0.3

    write_idr_scene(tmp_path / "sfm", {})
    assert "both" in refuse(path, "--cameras", tmp_path / "sfm", "--align", "cameras").stderr


def test_scans_are_read_from_the_names_that_methods_use(score, refuse, tmp_path):
    names = {
        1: "scan1/fused.ply",
        4: "mvsnet004_l3.ply",
        9: "mvsnet_009_l3.ply",
        24: "scan24/train/ours_30000/fuse_post.ply",
    }
    for scan, name in names.items():
        write_ply(tmp_path / name, cloud(scan))
    for bystander in ["scan24/input.ply", "scan24/point_cloud/iteration_7000/point_cloud.ply", "scan1/._fused.ply"]:
        write_ply(tmp_path / bystander, cloud(1))
    result = score(tmp_path)
    assert {scan["scan"]: scan["inputs"]["surface"]["path"] for scan in result["scans"]} == {
        scan: str(tmp_path / name) for scan, name in names.items()
    }
    assert result["mean"]["overall"] == pytest.approx(np.mean([scan["overall"] for scan in result["scans"]]))

    write_ply(tmp_path / "scan24/train/ours_30000/fuse.ply", cloud(24))
    message = refuse(tmp_path).stderr
    assert "fuse.ply" in message and "fuse_post.ply" in message
    assert [scan["scan"] for scan in score(tmp_path, "--pattern", "*_post.ply")["scans"]] == [24]


def test_a_partial_split_has_no_mean(score, refuse, tmp_path):
    for scan in IDR[1:]:
        write_ply(tmp_path / f"scan{scan}.ply", cloud(scan))
    assert "1 of the 15 scans have no PLY or OBJ file: 24" in refuse(tmp_path, "--split", "idr").stderr

    whole = write_ply(tmp_path / "scan24.ply", cloud(24)).read_bytes()
    (tmp_path / "scan24.ply").write_bytes(whole[:5000])
    done = refuse(tmp_path, "--split", "idr", "--json", "-o", tmp_path / "result.json")
    for result in [json.loads(done.stdout), json.loads((tmp_path / "result.json").read_text())]:
        assert result["mean"] is None and len(result["scans"]) == 14 and "scan24.ply" in result["unscored"][0]["error"]

    (tmp_path / "scan24.ply").write_bytes(whole)
    assert score(tmp_path, "--split", "idr", "-o", tmp_path / "result.json") == score(tmp_path, "--split", "idr")
    assert "would drop" in refuse(tmp_path, "--scan", 37, "-o", tmp_path / "result.json").stderr
    for indices in ([0, 1], [1, 2]):
        shards = [score(tmp_path, "--split", "idr", "--shard", f"{index}/2") for index in indices]
        assert sorted(scan["scan"] for shard in shards for scan in shard["scans"]) == IDR
        assert [shard["mean"] for shard in shards] == [None, None]


def test_a_saved_score_is_reused_only_for_the_same_content_and_settings(score, tmp_path):
    path, output = write_ply(tmp_path / "scan1.ply", cloud(1, 0.5)), tmp_path / "result.json"

    def overall_after_marking(*flags):
        saved = json.loads(output.read_text())
        saved["scans"][0]["overall"] = -1.0
        output.write_text(json.dumps(saved))
        return score(path, "-o", output, *flags)["scans"][0]["overall"]

    first = score(path, "-o", output)["scans"][0]["overall"]
    assert overall_after_marking("--name", "renamed") == -1
    assert overall_after_marking("--seed", 1) == first
    write_ply(path, cloud(1, 1.0))
    assert overall_after_marking("--seed", 1) > first


def test_references_are_found_nearby_and_missing_ones_are_named(mvskit, mvskit_fails, refuse, dataset, tmp_path):
    path = write_ply(tmp_path / "fused.ply", cloud(1))
    for folder in ["SampleSet", "SampleSet/MVS Data", "Points"]:
        assert mvskit("score", "dtu", path, "--scan", 1, "--dataset", dataset / folder)["mean"]["accuracy"] < 1e-4
    assert "Points.zip" in refuse(path, "--scan", 10).stderr

    write_reference(tmp_path / "dtu", 7)
    (tmp_path / "dtu/SampleSet/MVS Data/ObsMask/Plane7.mat").unlink()
    seventh = ["score", "dtu", write_ply(path, cloud(7)), "--scan", 7, "--dataset", tmp_path / "dtu"]
    assert "--no-plane" in mvskit_fails(*seventh).stderr
    assert mvskit(*seventh, "--no-plane")["protocol"]["changes"] == ["--no-plane"]


def test_no_input_is_overwritten(refuse, dataset, tmp_path):
    path = write_ply(tmp_path / "scan1.ply", cloud(1))
    for flag, target in [("--save-thinned", path), ("-o", path), ("-o", dataset / "Points/stl/stl001_total.ply")]:
        before = target.read_bytes()
        assert "is an input" in refuse(path, flag, target, status=2).stderr and target.read_bytes() == before
