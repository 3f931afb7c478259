"""The manual's examples."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import mvskit
import pytest
from manual import blocks, commands

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_python_pages_examples_run(tmp_path):
    page = ROOT / "docs/python.md"
    first, *rest = blocks(page, "python")
    # Spawned workers import the script again, so all of it goes under the guard.
    body = "".join(f"    {line}\n" for line in "".join([first, *rest]).splitlines())
    (tmp_path / "examples.py").write_text(f'if __name__ == "__main__":\n{body}')
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", "".join(blocks(page, "sh"))], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "vis/results.json").exists() and (tmp_path / "whole.json").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    # test_doc_examples.py runs most of them. Here --help comes last, after any usage error.
    for line in commands(page):
        words = shlex.split(line, comments=True)
        end = next((at for at, word in enumerate(words) if word in ("|", ">", "&&")), len(words))
        assert mvskit._native.main([*words[:end], "--help"]) == 0, line
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text()):
        assert (page.parent / target).exists(), target
