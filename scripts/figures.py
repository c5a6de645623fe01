#!/usr/bin/env python3
"""Writes the marked tables of the README and the docs from the file that scripts/measure.py made.

Every figure must be in that file. If one is not, nothing is written, and the exit status is 2.
"""

import argparse
import re
import sys
from pathlib import Path

from publishing.results import BadInputError, Results
from publishing.tables import TABLES

CHECKOUT = Path(__file__).resolve().parent.parent
PAGES = ("README.md", "docs/performance.md", "docs/remote.md")
START, END = "<!-- figures: ", "<!-- end of figures -->"
MARKED = re.compile(rf"{START}(\w+) -->\n(?:(?!{START}).)*?{END}", re.DOTALL)


def rewritten(page: Path, results: Results) -> str:
    def block(found: re.Match[str]) -> str:
        if found[1] not in TABLES:
            raise BadInputError(f"{page}: there is no table `{found[1]}`")
        return f"{START}{found[1]} -->\n\n{TABLES[found[1]](results)}\n\n{END}"

    text, blocks = MARKED.subn(block, page.read_text(encoding="utf-8"))
    if blocks != text.count(START):
        raise BadInputError(f"{page}: a table lacks its line `{END}`")
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    committed = CHECKOUT / "bench/results.json"
    parser.add_argument("results", type=Path, nargs="?", default=committed)
    parser.add_argument("--root", type=Path, default=CHECKOUT, help="holds README.md and docs/")
    arguments = parser.parse_args()
    try:
        results = Results(arguments.results)
        pages = [arguments.root / name for name in PAGES]
        for page, text in [(page, rewritten(page, results)) for page in pages]:
            page.write_text(text, encoding="utf-8")
    except (BadInputError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
