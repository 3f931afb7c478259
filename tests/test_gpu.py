"""`reconstruct --device`, with the real shaders. They run on Mesa's lavapipe where there is no card."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import BINARY
from wall_scene import read_points, write_wall

SMALL = ["--scale", "0.25"]


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    scene = tmp_path_factory.mktemp("gpu") / "scene"
    write_wall(scene, 4)
    return scene


def reconstruct(wall, output, *flags, **environment):
    command = [BINARY, "reconstruct", wall, "-o", output, *SMALL, "--json", *flags]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})


@pytest.fixture(scope="module")
def first_run(wall):
    done = reconstruct(wall, wall.parent / "first", "--device", "gpu")
    if "no GPU was found" in done.stderr and "MVSKIT_TEST_DATA" not in os.environ:
        pytest.skip("there is no graphics adapter")
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def adapter(first_run):
    return json.loads(first_run.stdout)["adapter"]


def test_the_adapter_is_named_and_the_driver_is_silent(first_run, adapter):
    report, lines = json.loads(first_run.stdout), first_run.stderr.splitlines()
    assert report["device"] == "gpu" and [view["device"] for view in report["views"]] == ["gpu"] * 4
    assert lines[-1].startswith("Matched 4 of 4 views on GPU") and adapter["name"] in lines[-1]
    ours = ("warning: no graphics card was found", "Matching on GPU", "Fusing")
    assert all(line.startswith(ours) for line in lines[:-1]), lines


@pytest.mark.parametrize(("size", "views", "seed"), [("251x187", 4, 11), ("131x99", 5, 12)])
def test_the_score_is_within_three_percent_of_the_cpus(mvskit, adapter, tmp_path, size, views, seed):
    flags = ["--size", size, "--views", views, "--seed", seed, "--lights", 3, "--spacing", 1]
    mvskit("simulate", "tabletop", "-o", tmp_path / "scan", *flags)

    def score(device):
        cloud = mvskit("reconstruct", tmp_path / "scan", "-o", tmp_path / device, "--device", device)["cloud"]
        return mvskit("score", "dtu", cloud, "--dataset", tmp_path / "scan", "--scan", 1)["mean"]["overall"]

    assert score("gpu") == pytest.approx(score("cpu"), rel=0.03)


def test_the_bytes_repeat_and_either_device_resumes(mvskit, adapter, wall, tmp_path):
    assert reconstruct(wall, tmp_path, "--gpu", str(adapter["index"]), "--threads", "1").returncode == 0
    assert (tmp_path / "cloud.ply").read_bytes() == (wall.parent / "first/cloud.ply").read_bytes()
    (tmp_path / "depth_est/00000002.pfm").unlink()
    report = mvskit("reconstruct", wall, "-o", tmp_path, *SMALL, "--device", "cpu")
    assert [view["device"] for view in report["views"]] == [None, None, "cpu", None]
    assert np.median(np.abs(read_points(tmp_path / "cloud.ply")[:, 2])) < 2


def test_auto_leaves_a_software_adapter_alone(adapter, wall, tmp_path):
    done = reconstruct(wall, tmp_path)
    assert json.loads(done.stdout)["adapter"] == (None if adapter["software"] else adapter)
    assert not adapter["software"] or done.stderr == "Matched 4 of 4 views on the CPU\n"


def test_a_wrong_choice_lists_the_adapters(mvskit_fails, adapter, wall, tmp_path):
    assert adapter["name"] in mvskit_fails("reconstruct", wall, "-o", tmp_path, "--gpu", 99).stderr
    mvskit_fails("reconstruct", wall, "-o", tmp_path, "--gpu", 0, "--device", "cpu", status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems come with their graphics library")
@pytest.mark.parametrize("missing", ["driver", "loader"])
def test_the_command_and_the_package_work_without_vulkan(wall, tmp_path, missing):
    # An unloadable library that is found first is as good as none.
    (tmp_path / "libvulkan.so.1").write_text("not a library")
    no_driver = dict.fromkeys(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"], str(tmp_path / "none.json"))
    environment = no_driver if missing == "driver" else {"LD_LIBRARY_PATH": str(tmp_path)}
    refused = reconstruct(wall, tmp_path / "out", "--device", "gpu", **environment)
    assert refused.returncode == 1 and refused.stderr.startswith("error: no GPU was found")
    assert reconstruct(wall, tmp_path / "out", "--quiet", **environment).stderr == ""
    script = "import mvskit, sys; print(mvskit.reconstruct(sys.argv[1], output=sys.argv[2], scale=0.25).device)"
    command = [sys.executable, "-c", script, wall, tmp_path / "python"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})
    assert (done.stdout, done.stderr) == ("cpu\n", "")


FORKING = """
import multiprocessing, sys, warnings, mvskit
warnings.simplefilter("ignore")

def match(name):
    try:
        return mvskit.reconstruct(sys.argv[1], output=f"{sys.argv[2]}/{name}", scale=0.15, device="gpu").device
    except mvskit.MvskitError as error:
        return str(error)

with multiprocessing.get_context("fork").Pool(2) as early:
    print(*early.map(match, ["a", "b"], 1), match("parent"), sep="\\n")
with multiprocessing.get_context("fork").Pool(1) as late:
    print(late.apply(match, ["c"]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely at all")
def test_workers_share_a_card_unless_forked_after_it_was_used(adapter, wall, tmp_path):
    done = subprocess.run([sys.executable, "-c", FORKING, wall, tmp_path], capture_output=True, text=True, timeout=300)
    *shared, late = done.stdout.splitlines()
    assert shared == ["gpu"] * 3 and "start workers with `spawn`" in late and done.stderr == ""
