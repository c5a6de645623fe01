"""Reads the project's Markdown."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def all_pages():
    for folder, folders, files in os.walk(ROOT):
        folders[:] = [name for name in folders if name != "build" and not name.startswith(".")]
        yield from (Path(folder, name) for name in files if name.endswith(".md"))


def blocks(page, language):
    """Each block's code, and the file whose link and a colon lead up to it, or None."""
    text = page.read_text()
    for block in FENCE.finditer(text):
        if block[1] == language:
            link = re.search(r"\]\(([^)]+)\):\s*\Z", text[: block.start()])
            named = page.parent / link[1] if link else None
            yield block[2], named if named and named.is_file() and named.suffix != ".md" else None


def prose(page):
    return FENCE.sub("", page.read_text())
