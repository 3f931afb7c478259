"""The manual's shell examples, run as they stand on small stand-ins for the files that they name.

Those of download.md need the network, those of simulate.md are what `demo` does, and test_docs.py runs python.md's.
"""

import os
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from conftest import BINARY, ROOT
from dtu_scenes import (
    CENTRE,
    hills,
    write_calibration,
    write_colmap_scene,
    write_idr_scene,
    write_ply,
    write_reference,
)
from made_results import write_result
from manual import commands

MAT_FILES = ["ObsMask{}_10.mat", "Plane{}.mat"]
SURFACE = hills(0, 2.0)[0]
# A trim is a depth at which a cloud is dense. Two far points widen the cube, so that few others make it so.
DENSE = np.r_[hills(0, 0.6)[0] - CENTRE + [0, 0, 50], [[-400, 0, 0], [400, 0, 0]]]


def sh(line):
    environment = {**os.environ, "PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


def link(name, target):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).symlink_to(Path(target).resolve())


def scans(split):
    return [int(scan) for scan in sh(f"mvskit splits {split}").split()]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A simulated scan 9 and street, and one reference under every number, so that one surface fits any scan."""
    root = tmp_path_factory.mktemp("made")
    sh(f"mvskit simulate tabletop -o {root}/table --scan 9 --size 96x72 --lights 3 --spacing 3 --depths")
    sh(f"mvskit simulate street -o {root}/GTAV_540 --sequences 8 --frames 2 --size 64x36")
    write_reference(root / "hills", 0)
    write_calibration(root / "hills")
    for scan in {*scans("idr"), *scans("mvsnet-test"), *scans("lighting")}:
        for name in ("Points/stl/stl{:03}_total.ply", *(f"SampleSet/MVS Data/ObsMask/{name}" for name in MAT_FILES)):
            link(root / "hills" / name.format(scan), root / "hills" / name.format(0))
    return root


def surfaces(pattern, split, points=SURFACE):
    for scan in scans(split):
        write_ply(Path(pattern.format(scan)), points)


def for_score(made, data_dir):
    link("DTU", made / "hills")
    surfaces("outputs/scan{}/fused.ply", "mvsnet-test")
    for name in ("fused.ply", "mine.ply"):
        write_ply(Path(name), SURFACE)
    Path("truth.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in SURFACE))


def for_prepare(made, data_dir):
    link("DTU", made / "hills")
    surfaces("outputs/scan{}/fuse_post.ply", "idr", (SURFACE - CENTRE) / 90)
    write_idr_scene(Path("idr"), {0: np.full((1200, 1600), 255, np.uint8)})
    for scan in scans("idr"):
        shutil.copytree("idr", f"data/scan{scan}")
    write_colmap_scene(Path("colmap/scan24"), range(49), 0.01, np.eye(3), np.zeros(3))
    write_ply(Path("mesh.ply"), 0.01 * SURFACE)


def for_compare(made, data_dir):
    link("DTU", made / "hills")
    surfaces("runs/ours/scan{}.ply", "idr")
    surfaces("runs/ours_l3/scan{}.ply", "lighting")
    idr = scans("idr")
    for name, method, some in [("baseline", "Baseline", idr), ("shard0", "B", idr[:7]), ("shard1", "B", idr[7:])]:
        write_result(Path(f"{name}.json"), method, {scan: 0.5 + scan / 1000 for scan in some})
    Path("published.csv").write_text("method,scan,value\n" + "".join(f"Paper,{scan},0.8\n" for scan in idr))
    Path("scenes.csv").write_text("scan,material\n24,stone\n63,fruit\n")


def for_scenes(made, data_dir):
    shutil.copytree(made / "table", "DTU")
    link("DTU/Rectified/scan24", "DTU/Rectified/scan9")
    link("GTAV_540", made / "GTAV_540")
    link("cloud.ply", "DTU/Points/stl/stl009_total.ply")


def for_convert(made, data_dir):
    for_scenes(made, data_dir)
    link("HalfSize", data_dir / "middlebury2006/HalfSize")


def for_fuse(made, data_dir):
    link("DTU", made / "table")
    sh("mvskit convert DTU --to mvsnet -o outputs/scan9")
    for folder in ("outputs", "out"):
        for kind in ("depth_est", "confidence"):
            link(f"{folder}/scan9/{kind}", made / "table/Depths/scan9")


def for_render(made, data_dir):
    shutil.copytree(made / "table", "DTU")
    write_ply(Path("DTU/Points/stl/stl009_total.ply"), DENSE)
    link("mesh.ply", made / "table/Surfaces/truth009.ply")


def for_mesh(made, data_dir):
    sh(f"mvskit convert {made}/table --views 21-25 --to mvsnet -o scan9")
    for name in ("cloud.ply", "stl009_total.ply", "bare.ply"):
        write_ply(Path(name), DENSE)


def for_stereo(made, data_dir):
    aloe = data_dir / "middlebury2006/ThirdSize/Aloe"
    Path("ThirdSize/Aloe").mkdir(parents=True)
    for view, side in [(1, "left"), (5, "right")]:
        for name in (f"view{view}.png", f"disp{view}.png"):
            cv2.imwrite(f"ThirdSize/Aloe/{name}", cv2.imread(str(aloe / name), cv2.IMREAD_UNCHANGED)[:, :128])
        link(f"{side}.png", aloe / f"view{view}.png")
        for setting in range(9):
            link(
                f"ThirdSize/Aloe/Illum{setting // 3 + 1}/Exp{setting % 3}/view{view}.png",
                f"ThirdSize/Aloe/view{view}.png",
            )


def for_map_scores(made, data_dir):
    link("ThirdSize", data_dir / "middlebury2006/ThirdSize")
    sh("mvskit stereo ThirdSize/Aloe -o maps/Aloe.pfm --preset fast")
    link("GTAV_540", made / "GTAV_540")
    link("outputs/0000", made / "GTAV_540/0000/depths")
    link("rs_dtu_4", made / "table")
    link("renders/scan9", made / "table/Rectified/scan9")


def for_recipes(made, data_dir):
    for_prepare(made, data_dir)
    Path("DTU").unlink()
    shutil.copytree(made / "hills", "DTU", symlinks=True)
    for name in ("Points/stl/stl009_total.ply", *(f"ObsMask/{name}".format(9) for name in MAT_FILES)):
        (own,) = Path("DTU").rglob(Path(name).name)
        own.unlink()
        link(own, made / "table" / name)
    Path("published.csv").write_text("method,scan,value\n" + "".join(f"Paper,{scan},0.8\n" for scan in scans("idr")))
    sh(f"mvskit convert {made}/table --to mvsnet -o network/scan9")
    for kind in ("depth_est", "confidence"):
        link(f"network/scan9/{kind}", made / "table/Depths/scan9")
    sh(f"mvskit convert {made}/table --views 21-25 --to colmap -o project")
    link("ThirdSize/Aloe", data_dir / "middlebury2006/ThirdSize/Aloe")


STAND_INS = {
    "recipes.md": for_recipes,
    "compare.md": for_compare,
    "convert.md": for_convert,
    "fuse.md": for_fuse,
    "map-scores.md": for_map_scores,
    "mesh.md": for_mesh,
    "prepare.md": for_prepare,
    "reconstruct.md": for_render,
    "render.md": for_render,
    "scenes.md": for_scenes,
    "score.md": for_score,
    "capture.md": lambda made, data_dir: None,
    "splits.md": lambda made, data_dir: None,
    "stereo.md": for_stereo,
}


@pytest.mark.parametrize("page", STAND_INS)
def test_the_examples_run(page, made, data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    STAND_INS[page](made, data_dir)
    lines = commands(ROOT / "docs" / page)
    assert lines
    for line in lines:
        sh(line)
