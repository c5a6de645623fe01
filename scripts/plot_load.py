#!/usr/bin/env python3
"""Draws rate, p50 and p99 against offered load, from the `open` rows of gbp_bench's JSON."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import median

from matplotlib import pyplot, ticker

PANELS = {"rate": "served a second", "p50_ms": "p50, ms", "p99_ms": "p99, ms"}
SERVERS = {"stock": "stock OpenSSL", "gbp": "gbp"}

Point = dict[str, float]


def curves_in(results: Path) -> dict[str, list[Point]]:
    """For each operation, the median of each counter at each load."""
    runs: dict[str, list[Point]] = defaultdict(list)
    for row in json.loads(results.read_text())["benchmarks"]:
        if row["name"].startswith("open/") and row["run_type"] == "iteration" and "offered" in row:
            runs[row["run_name"]].append(row)
    counters = ["offered", *(f"{server}_{panel}" for server in SERVERS for panel in PANELS)]
    curves: dict[str, list[Point]] = defaultdict(list)
    for name, rows in runs.items():
        curves[name.split("/")[1]].append({c: median(row[c] for row in rows) for c in counters})
    return curves


def draw(curves: dict[str, list[Point]], picture: Path) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gbp", "font.size": 9})
    size = (10, 2.8 * len(curves))
    figure, grid = pyplot.subplots(len(curves), len(PANELS), figsize=size, squeeze=False)
    for row, (operation, points) in zip(grid, curves.items(), strict=True):
        points.sort(key=lambda point: point["offered"])
        for axes, (panel, title) in zip(row, PANELS.items(), strict=True):
            offered = [point["offered"] for point in points]
            for server, label in SERVERS.items():
                values = [point[f"{server}_{panel}"] for point in points]
                axes.loglog(offered, values, marker="o", markersize=3, label=label)
            axes.set(title=f"{operation}: {title}", xlabel="offered a second")
            axes.minorticks_off()
            axes.grid(alpha=0.3)
            for axis in axes.xaxis, axes.yaxis:
                axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
        row[0].legend()
    figure.tight_layout()
    figure.savefig(picture, metadata={"Date": None} if picture.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="from gbp_bench --benchmark_out")
    parser.add_argument("picture", type=Path, help="such as docs/load.svg")
    arguments = parser.parse_args()
    try:
        curves = curves_in(arguments.results)
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read {arguments.results}: {error}")
    if not curves:
        parser.error(f"{arguments.results} has no `open` rows")
    draw(curves, arguments.picture)


if __name__ == "__main__":
    main()
