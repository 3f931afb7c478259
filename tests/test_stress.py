"""Commands that are killed, run out of room, collide, or are given damaged files and absurd flags."""

import ctypes
import fcntl
import os
import random
import re
import resource
import signal
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import GROUPS, NASTY_WORDS, save
from writers import MARK, TABLETOP, WRITERS, contents, make_inputs, run, stop_at


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    root = make_inputs(tmp_path_factory.mktemp("inputs"))
    before = contents(root)
    yield root
    assert contents(root) == before


def assert_refused(done, cause):
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert done.returncode in (1, 2) and len(errors) == 1 and re.search(cause, done.stderr), done.stderr
    assert "panicked" not in done.stderr


def little_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_a_run_that_is_stopped_in_a_write_leaves_nothing_that_looks_whole(writer, inputs, tmp_path):
    run(writer.command, inputs, tmp_path / "whole").check_returncode()
    whole, out = contents(tmp_path / "whole"), tmp_path / "out"
    largest = max(len(content) for name, content in whole.items() if name != "cloud.ply")
    for by_signal in (True, False):
        done = run(f"{writer.command} --threads 1", inputs, out, stop_at(largest * 9 // 10, by_signal))
        if by_signal:
            assert done.returncode == -signal.SIGXFSZ
        else:
            assert_refused(done, "cannot write .*out.*free space")
        left = {name: content for name, content in contents(out).items() if not name.endswith((MARK, "rendered.json"))}
        assert left.items() < whole.items()
        if writer.reader and out.exists() and any(out.rglob(MARK)):
            assert_refused(run(writer.reader, inputs, out), "has not finished")
        elif writer.reader:
            assert run(writer.reader, inputs, out).returncode == 1
    run(writer.command, inputs, out).check_returncode()
    assert contents(out) == whole
    assert not list(out.rglob(".mvskit-staging"))
    if writer.reader:
        run(writer.reader, inputs, out).check_returncode()


def test_new_maps_among_old_ones_do_not_pass_for_one_result(inputs, tmp_path):
    writer = WRITERS["stereo"]
    run(writer.command, inputs, tmp_path).check_returncode()
    run(f"{writer.command} --map-only", inputs, tmp_path, stop_at(10_000, by_signal=True))
    assert_refused(run(writer.reader, inputs, tmp_path), "has not finished")


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_a_read_only_folder_is_one_clear_error(writer, inputs, tmp_path):
    def obey_permissions():
        # PR_CAPBSET_DROP of CAP_DAC_OVERRIDE, without which root is refused like anyone else.
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)

    tmp_path.chmod(0o555)
    done = run(writer.command, inputs, tmp_path, obey_permissions)
    tmp_path.chmod(0o755)
    assert_refused(done, "cannot write .*Permission denied")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", [name for name, writer in WRITERS.items() if writer.held])
def test_a_second_run_into_one_folder_is_refused(name, inputs, tmp_path):
    with save(tmp_path / WRITERS[name].held / MARK, "").open() as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        assert_refused(run(WRITERS[name].command, inputs, tmp_path), "another run is writing")
    assert [os.path.basename(file) for file in contents(tmp_path)] == [MARK]


@pytest.mark.parametrize(
    "command",
    [
        "mesh OUT/a.ply -o",
        "score cloud cloud.ply --reference OUT/a.ply -o",
        "score dtu OUT/a.ply --dataset dtu --scan 1 --save-thinned",
    ],
)
def test_an_input_is_never_the_output_under_another_name(command, inputs, tmp_path):
    cloud = save(tmp_path / "a.ply", (inputs / "cloud.ply").read_bytes())
    (tmp_path / "soft.ply").symlink_to(cloud)
    (tmp_path / "hard.ply").hardlink_to(cloud)
    (tmp_path / "here").symlink_to(".")
    for name in ("a.ply", "./a.ply", "soft.ply", "hard.ply", "here/a.ply", "new/../a.ply", "new/../here/a.ply"):
        assert_refused(run(f"{command} OUT/{name}", inputs, tmp_path), "which is an input")


@pytest.mark.parametrize(
    "command, cause",
    [
        ("convert dtu --to idr -o dtu", "not empty"),
        ("convert dtu --to idr -o dtu/new/..", "not empty"),
        ("render cloud.ply --scene dtu -o dtu/Rectified/scan1", "scene's own files"),
        ("render cloud.ply --scene dtu -o dtu/Depths/scan1", "scene's own files"),
        ("stereo pairs/a -o pairs/a/disp0GT.pfm", "which is an input"),
        ("compare result.json --merge ./result.json", "which is an input"),
        ("score disparity pairs/a/disp0GT.pfm --reference pairs/a -o cloud.ply", "other data"),
        ("score dtu cloud.ply --dataset dtu --scan 1 -o dtu/Surfaces/truth001.ply", "other data"),
    ],
)
def test_the_files_around_an_input_are_kept(command, cause, inputs):
    assert_refused(run(command, inputs), cause)


def test_an_output_keeps_its_permissions_and_a_pipe_stays_a_pipe(inputs, tmp_path):
    command, table = "compare result.json -o OUT", save(tmp_path / "a.md", "")
    table.chmod(0o600)
    run(command, inputs, table).check_returncode()
    assert table.stat().st_mode & 0o777 == 0o600
    table.chmod(0o400)
    assert_refused(run(command, inputs, table), "read-only")
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run(command, inputs, pipe).check_returncode()
        assert reader.read() == table.read_bytes() and pipe.is_fifo()


def test_a_closed_stdout_costs_no_output_and_a_full_one_is_an_error(inputs, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = run("compare result.json -o OUT/a.md", inputs, tmp_path, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "") and (tmp_path / "a.md").exists()
    with (tmp_path / "log").open("w") as log:
        assert_refused(run("splits", inputs, prepare=stop_at(10, by_signal=False), stdout=log), "cannot print")


def test_the_terms_of_use_come_before_the_transfer(inputs, tmp_path):
    done = run(WRITERS["download"].command, inputs, tmp_path, stop_at(10, by_signal=True))
    assert done.returncode == -signal.SIGXFSZ and "Scharstein" in done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "info dtu --threads 100000",
        "info dtu --views " + ",".join(["0-999999"] * 200),
        "convert dtu --to idr -o OUT --scale 1e9",
        "convert dtu --to idr -o OUT --resize 65535x65535",
        "convert dtu --to idr -o OUT --crop 18446744073709551615,0,2,2",
        "render cloud.ply --scene dtu -o OUT --size 20000x100",
        "reconstruct dtu -o OUT --scale 1e9",
        "mesh cloud.ply -o OUT/a.ply --depth 40",
        "stereo pairs/a -o OUT/a.pfm --range 0:2000000000",
        "score dtu dtu/Surfaces/truth001.ply --dataset dtu --scan 1 --spacing 1e-6",
        "score cloud dtu/Surfaces/truth001.ply --reference cloud.ply --spacing 1e-6",
        f"{TABLETOP.replace('128x96', '65535x65535')} -o OUT",
        "capture patterns --size 60000x60000 -o OUT",
        "simulate rig -o OUT --views 1000000000",
        "simulate street -o OUT --sequences 1000000000",
        "simulate street -o OUT --frames 1000000000",
    ],
    ids=lambda command: command[:70],
)
def test_an_absurd_flag_is_refused_before_it_costs_memory(command, inputs, tmp_path):
    assert_refused(run(command, inputs, tmp_path / "out", little_memory), "")
    assert not list(tmp_path.iterdir())


def png_header(width, height):
    chunk = b"IHDR" + struct.pack(">II5B", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I", 13) + chunk + struct.pack(">I", zlib.crc32(chunk))


PAST_LIMITS = {
    "long.pfm": (b"Pf\n", 5 << 30, "4 GiB"),
    "long.txt": (b"extrinsic", 2 << 30, "1 GiB"),
    "long.json": (b"{", 2 << 30, "1 GiB"),
    "long.csv": (b"method,1\n", 65 << 20, "64 MiB"),
    "header.ply": (b"ply\n" + b"comment\n" * 140_000, 0, "1 MiB"),
    "line.obj": (b"v", 300 << 20, "256 MiB"),
    "wide.csv": (b"method," + b"1," * 2000 + b"\nA,1\n", 0, "1000 columns"),
    "cells.csv": (b"method," + b"1," * 900 + b"\n" + b"A,1\n" * 5000, 0, "cells"),
    "large.png": (png_header(60_000, 60_000) + b"\0\0\0\0IDAT", 0, "limit"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_a_file_past_a_limit_is_refused_before_it_costs_memory(name, tmp_path):
    start, length, cause = PAST_LIMITS[name]
    os.truncate(save(tmp_path / name, start), max(length, len(start)))
    command = "compare" if name.endswith(("json", "csv")) else "info"
    assert_refused(run(f"{command} {name} --threads 2", tmp_path, prepare=little_memory), cause)


def test_sizes_that_a_file_only_claims_cost_no_memory(tmp_path):
    sound = {
        sample.file.name: sample.file.read_bytes() for group in ("mat", "maps") for sample in GROUPS[group](tmp_path)
    }
    # The first key of the chunks' tree begins with that chunk's length.
    chunk = sound["v73-False.mat"].index(b"TREE\1") + 24
    window = sound["ZIP.exr"].index(b"dataWindow\0box2i\0") + 29
    for name, at, claim, cause in [
        ("v73-False.mat", chunk, struct.pack("<I", 4_000_000_000), "more data than the file can hold"),
        ("ZIP.exr", window, struct.pack("<2I", 16_000, 16_000), "too short"),
    ]:
        save(tmp_path / name, sound[name][:at] + claim + sound[name][at + len(claim) :])
        assert_refused(run(f"info {name} --threads 1", tmp_path, prepare=little_memory), cause)


def damaged(content, chance):
    at, word = chance.randrange(len(content)), chance.choice(NASTY_WORDS)
    number = chance.choice(list(re.finditer(rb"[\d.]+|^", content)))
    return chance.choice(
        [
            content[:at],
            content[:at] + chance.randbytes(1) + content[at + 1 :],
            content[:at] + word + content[at + len(word) :],
            content[:at] + content[chance.randrange(len(content)) :],
            *[content[: number.start()] + word + content[number.end() :]] * 2,
        ]
    )


READERS = {
    "table": "compare OUT",
    "result": "compare OUT",
    "rig": "capture undistort pairs/a/im0.png --rig OUT -o OUT.images",
    "tags": "compare result.json --scan-tags OUT",
    "transform": "score dtu cloud.ply --dataset dtu --scan 1 --transform OUT",
}


def test_a_damaged_file_is_read_or_refused_in_one_message(inputs, tmp_path):
    def damage(group):
        (root := tmp_path / group).mkdir()
        chance, samples = random.Random(group), list(GROUPS[group](root))
        for sample in samples:
            sound = sample.file.read_bytes()
            for _ in range(120 // len(samples)):
                sample.file.write_bytes(damaged(sound, chance))
                command = READERS.get(sample.reader, "info OUT")
                done = run(f"{command} --threads 1", inputs, sample.opened, stdout=subprocess.DEVNULL)
                if done.returncode != 0:
                    assert_refused(done, "")
            sample.file.write_bytes(sound)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(damage, GROUPS))
