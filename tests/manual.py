"""The examples in a page of the manual."""

import re


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    """The lines that run mvskit, from fenced blocks and then from indented ones."""
    indented = re.findall(r"^    (mvskit (?:.*\\\n)*.*\n)", page.read_text(), re.M)
    lines = "".join(blocks(page, "(?:sh|console|bash)") + indented).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("mvskit ")]
