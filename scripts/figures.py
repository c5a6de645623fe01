#!/usr/bin/env python3
"""Rewrites the marked tables and the plots of docs/performance.md, and the README's table.

Figures that the results lack stay as they are. Exits with 1 if it had to pass over some rows or
the plots, and with 2, having written nothing, if a file is bad.
"""

import argparse
import importlib.util
import sys
from pathlib import Path

from publishing.model import BadInputError
from publishing.page import Page
from publishing.results import Results
from publishing.serving_tables import LOAD_CURVES
from publishing.update import Outcome, refusals, update


def pictures(results: Results, outcome: Outcome) -> dict[str, str]:
    from publishing import plots  # noqa: PLC0415, as the tables do without matplotlib

    drawn = {"rates.svg": plots.rates(outcome.figures)}
    curves = {name: results.find(source) for name, source in LOAD_CURVES.items()}
    if all(curves.values()):
        drawn["load.svg"] = plots.load(curves)
    elif results.rows:
        outcome.notes.append("load.svg: it needs all the `open` rows, so it stands as it was")
    return drawn


def publish(root: Path, files: list[Path], *, with_plots: bool) -> list[str]:
    """Returns what it passed over."""
    results = Results(files)
    page, readme = Page(root / "docs/performance.md"), Page(root / "README.md")
    outcome = update(page, readme, results)
    texts = {page.path: page.text, readme.path: readme.text}
    passed_over = refusals(results)
    if with_plots and importlib.util.find_spec("matplotlib") is None:
        passed_over.append("the plots need matplotlib, which build/lint-tools/bin/python has")
    elif with_plots:
        texts |= {root / "docs" / name: svg for name, svg in pictures(results, outcome).items()}

    for note in outcome.notes:
        print(note)
    for path, text in texts.items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            print(f"wrote {path}")
    return passed_over


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="*", help="gbp_bench's JSON, from one card")
    parser.add_argument("--no-plots", action="store_true", help="only the tables")
    checkout = Path(__file__).resolve().parent.parent
    parser.add_argument("--root", type=Path, default=checkout, help="holds README.md and docs/")
    arguments = parser.parse_args()
    try:
        passed_over = publish(arguments.root, arguments.results, with_plots=not arguments.no_plots)
    except (BadInputError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    for reason in passed_over:
        print(f"{parser.prog}: passed over: {reason}", file=sys.stderr)
    return 1 if passed_over else 0


if __name__ == "__main__":
    sys.exit(main())
