"""What `compare` saves, and what it refuses to write over."""

import csv
import json

import pytest
from made_results import write_result


@pytest.fixture
def shards(tmp_path):
    return [write_result(tmp_path / f"{scan}.json", "=1+1", {scan: scan / 8}, points=10) for scan in (1, 4, 9)]


def test_a_merged_result_keeps_every_scan_whole(mvskit, shards, tmp_path):
    mvskit("compare", *reversed(shards), "--merge", tmp_path / "all.json", "--format", "csv", "-o", tmp_path / "t.csv")
    merged = json.loads((tmp_path / "all.json").read_text())
    for scan, shard in zip(merged["scans"], shards, strict=True):
        assert scan.items() >= json.loads(shard.read_text())["scans"][0].items()
    [row] = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (row["Method"], float(row["Mean"]), merged["mean"]["overall"]) == ("'=1+1", 14 / 24, 14 / 24)


@pytest.mark.parametrize("flag", ["--merge", "--html", "-o"])
def test_a_flag_before_a_glob_does_not_cost_the_first_result(mvskit, shards, flag):
    before = shards[0].read_bytes()
    with pytest.raises(AssertionError, match="cannot write"):
        mvskit("compare", flag, *shards)
    assert shards[0].read_bytes() == before


def test_part_of_a_split_has_no_mean(mvskit, shards):
    [section] = mvskit("compare", *shards, "--split", "mvsnet-test")["sections"]
    assert (section["split"], section["rows"][0]["mean"], len(section["rows"][0]["missing"])) == ("mvsnet-test", {}, 19)
