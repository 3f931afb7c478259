"""The size of a 22-scan report, and the time to write and to open it. Run it with tests/ on PYTHONPATH.

The first scan of RESULT stands in for every scan of every method.
"""

import importlib
import json
import tempfile
import time
from pathlib import Path

import measure

SCANS = 22
FIRST_PANE_IS_DRAWN = """(() => {
  const canvas = document.querySelector(".pane canvas");
  return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
})()"""


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("result", type=Path, help="a file saved by `score dtu -o`")
    parser.add_argument("--methods", type=int, nargs="+", default=[1, 3, 10])
    arguments = parser.parse_args()
    result = json.loads(arguments.result.read_text())
    result["scans"] = [result["scans"][0] | {"scan": scan + 1} for scan in range(SCANS)]
    result["unscored"] = []

    rows = []
    with tempfile.TemporaryDirectory() as name, importlib.import_module("browser").Browser(Path(name, "p")) as browser:
        page = Path(name, "report.html")
        for count in arguments.methods:
            files = [Path(name, f"{index}.json") for index in range(count)]
            for file in files:
                file.write_text(json.dumps(result | {"name": f"method {file.stem}"}))
            written = measure.run(arguments.mvskit, "compare", *files, "--html", page)
            start = time.perf_counter()
            browser.open(page)
            assert browser.evaluate(FIRST_PANE_IS_DRAWN)
            opened_s = time.perf_counter() - start
            figures = [f"{written.wall_s:.2f} s", f"{written.peak_mb:.0f} MB", f"{page.stat().st_size / 1e6:.1f} MB"]
            rows.append([str(count), *figures, f"{opened_s:.2f} s"])
    measure.print_table(["Methods", "Written in", "Memory", "Page", "Open, with clouds drawn"], rows)


if __name__ == "__main__":
    main()
