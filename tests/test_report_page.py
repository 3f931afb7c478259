"""The page of `compare --html`, in headless Chromium."""

import base64
import json

import cv2
import numpy as np
import pytest
from browser import CHROMIUM, Browser
from made_results import write_result

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="put chromium on PATH, or name it in CHROMIUM")

NAMES = ["<script>", "a_b&c%", "=1+1", "</script><img src=x onerror=console.log(1)><!--", "__proto__"]

# For each pane, the shares of its pixels that are drawn, and of those that are red.
PANES = """[...document.querySelectorAll(".pane canvas")].map((canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let [drawn, red] = [0, 0];
  for (let at = 0; at < data.length; at += 4) {
    drawn += data[at + 3] > 0;
    red += data[at] > 3 * data[at + 1];
  }
  return { drawn: drawn / (data.length / 4), red: red / drawn };
})"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture(scope="module")
def page(mvskit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    files = []
    for rank, name in enumerate(NAMES):
        figures = {scan: 0.4 * (1 + rank) + 0.01 * scan * (rank % 2 + 1) for scan in (1, 4, 9)}
        files.append(write_result(folder / f"{rank}.json", name, figures, {name: name}, points=5000))
    mvskit("compare", *files, "--scene-type", "<b>=1,4", "--html", folder / "report.html")
    return folder / "report.html"


def texts(browser, selector):
    return browser.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")


def set_control(browser, selector, value):
    browser.evaluate(f"""{{
      const control = document.querySelector({json.dumps(selector)});
      control.value = {json.dumps(value)};
      for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
    }}""")
    browser.settle()


def assert_quiet(browser, page):
    assert browser.errors() == []
    assert browser.requests() == [page.resolve().as_uri()]


def test_names_stay_text_and_every_control_works_offline(browser, page):
    browser.open(page)
    assert texts(browser, ".summary .method") == NAMES
    browser.evaluate("""for (const menu of document.querySelectorAll("select")) {
      menu.selectedIndex = menu.length - 1;
      menu.dispatchEvent(new Event("change"));
    }
    document.querySelectorAll("button, summary, input, .pickable td").forEach((control) => control.click());""")
    browser.settle()
    assert browser.evaluate("document.querySelectorAll('img, table b, main script').length") == 0
    assert len(texts(browser, ".plot svg")) == 6
    assert not browser.evaluate("/NaN|undefined|Infinity/.test(document.querySelector('main').innerHTML)")
    assert_quiet(browser, page)
    assert "/home/private" not in page.read_text() and str(page.parent) not in page.read_text()


def test_a_heading_sorts_both_ways(browser, page):
    browser.open(page)
    for expected in (NAMES, NAMES[::-1]):
        browser.evaluate("document.querySelectorAll('.summary thead button')[3].click()")
        assert texts(browser, ".summary .method") == expected


def test_the_threshold_turns_exactly_the_farther_clouds_red(browser, page):
    browser.open(page)
    # On scan 1, the two methods' accuracies are 0.205 and 0.41 mm, and their completenesses 0.615 and 1.23 mm.
    for step, reading, beyond in [(4, "0.3 mm", [0, 1, 1, 1]), (8, "1 mm", [0, 0, 0, 1])]:
        set_control(browser, "input[type=range]", step)
        panes = browser.evaluate(PANES)
        assert texts(browser, "output") == [reading]
        assert [round(pane["red"], 2) for pane in panes] == beyond
        assert all(0.2 < pane["drawn"] < 0.7 for pane in panes)
    assert "100.0% within 1 mm" in texts(browser, ".pane")[2] and " 0.0% within 1 mm" in texts(browser, ".pane")[3]


def test_one_camera_steers_every_pane(browser, page):
    browser.open(page)
    before = browser.evaluate(PANES)
    browser.evaluate("document.querySelector('.pane canvas').dispatchEvent(new KeyboardEvent('keydown', {key: '-'}))")
    browser.settle()
    assert all(now["drawn"] < 0.8 * then["drawn"] for now, then in zip(browser.evaluate(PANES), before, strict=True))


def test_a_phone_needs_no_sideways_scrolling(browser, page):
    browser.open(page, width=360, height=740)
    assert browser.evaluate("document.documentElement.scrollWidth") == 360
    assert_quiet(browser, page)


def test_22_scans_of_three_methods_stay_under_30_mb(mvskit, browser, tmp_path):
    figures = {scan: 0.3 + scan / 100 for scan in range(1, 23)}
    files = [write_result(tmp_path / f"{name}.json", name, figures, points=30_000) for name in "abc"]
    mvskit("compare", *files, "--html", tmp_path / "report.html")
    assert sum(file.stat().st_size for file in files) > 30e6 > (tmp_path / "report.html").stat().st_size
    browser.open(tmp_path / "report.html")
    assert all(pane["drawn"] > 0.2 for pane in browser.evaluate(PANES))
    assert_quiet(browser, tmp_path / "report.html")


def test_error_images_stand_side_by_side(mvskit, browser, tmp_path):
    for name, width in [("a", 30), ("b", 40)]:
        png = base64.b64encode(cv2.imencode(".png", np.zeros((20, width, 3), np.uint8))[1]).decode()
        scene = {"scene": "<i>", "all": {"bad": [{"threshold": 1, "share": width / 1000}]}}
        scene["error_image"] = {"png": png, "legend": [[[0, 0, 0], "no truth"]]}
        result = {"schema": 1, "kind": "disparity", "program": "mvskit", "tags": {}, "scenes": [scene], "missing": []}
        (tmp_path / f"{name}.json").write_text(json.dumps(result))
    mvskit("compare", tmp_path / "a.json", tmp_path / "b.json", "--html", tmp_path / "report.html")
    browser.open(tmp_path / "report.html")
    widths = "Promise.all([...document.images].map((image) => image.decode().then(() => image.naturalWidth)))"
    assert browser.evaluate(widths) == [30, 40]
    assert texts(browser, ".summary td, .picture, .legend") == ["3.00", "4.00", "<i>", "<i>", "no truth"]
    assert_quiet(browser, tmp_path / "report.html")


@pytest.mark.parametrize("scans", [[1], [1, 4]])
def test_a_scan_without_completeness_is_shown_with_its_warning(mvskit, browser, tmp_path, scans):
    path, page = write_result(tmp_path / "a.json", "a", dict.fromkeys(scans, 0.5), points=500), tmp_path / "report.html"
    result = json.loads(path.read_text())
    none = {"count": 0, "discarded": 1000, "mean": None, "median": None, "variance": None}
    result["scans"][0] |= {"completeness": none, "overall": None, "warnings": ["there is no completeness"]}
    path.write_text(json.dumps(result))
    mvskit("compare", path, "--html", page)
    browser.open(page)
    assert "0.250§" in texts(browser, ".summary td") and "no completeness (scan 1)" in texts(browser, ".warnings")[0]
    assert "No mean" in texts(browser, ".pane")[1]
    assert not browser.evaluate("/NaN|undefined|Infinity/.test(document.querySelector('main').innerHTML)")
    assert_quiet(browser, page)


def test_real_results_beside_published_figures(mvskit, browser, data_dir, tmp_path):
    scan9, saved, page = data_dir / "scoring/scan9", tmp_path / "OpenMVS.json", tmp_path / "report.html"
    score = mvskit("score", "dtu", scan9 / "openmvs009_l3.ply", "--dataset", scan9, "-o", saved)
    mvskit("compare", saved, data_dir / "published_per_scan.csv", "--scans", "9", "--html", page)
    browser.open(page)
    assert texts(browser, ".summary .method") == ["OpenMVS", "DUSt3R (no cameras given) †"]
    assert f"{score['mean']['overall']:.3f}‡" in texts(browser, ".summary td")
    assert all(pane["drawn"] > 0.05 for pane in browser.evaluate(PANES))
    assert_quiet(browser, page)
