"""Reads docs/settings.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def table(heading):
    """The rows of the table whose first column has that heading, by each name in that column.

    A row is a list of its other cells, and a cell the list of what it has in backquotes.
    """
    page = (ROOT / "docs/settings.md").read_text()
    (body,) = re.findall(rf"^\| {re.escape(heading)} \|.*\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    rows = {}
    for line in body.splitlines():
        names, *cells = (re.findall("`(.+?)`", cell) for cell in line.strip("|").split("|"))
        assert names and not rows.keys() & names, line
        rows |= dict.fromkeys(names, cells)
    return rows
