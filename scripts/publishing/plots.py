"""Draws the page's pictures, as SVG that is the same each time."""

import io
import re
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Picture

from . import peers
from .model import Figures
from .operations import OPERATIONS
from .results import Row, describe

STYLE = {"svg.fonttype": "none", "svg.hashsalt": "gbp", "font.size": 9}
PLAIN_NUMBERS = "{x:,g}"

# Each with its marker and colour. gbp's markers are filled.
SERIES = {
    "ceiling": ("|", "black"),
    "kernel": ("o", "tab:blue"),
    "bulk": ("s", "tab:cyan"),
    "request": ("D", "tab:green"),
    "evp": ("^", "tab:orange"),
    "other kernels": ("x", "tab:red"),
    "crypto_mb": ("+", "tab:purple"),
    "openssl": ("1", "tab:brown"),
}
PANELS = {"rate": "served a second", "p50_ms": "p50, ms", "p99_ms": "p99, ms"}
SERVERS = {"stock": "unmodified OpenSSL", "gbp": "gbp"}


def shrunk(svg: str) -> str:
    """Without what no reader can see."""
    svg = re.sub(r"<metadata>.*?</metadata>", "", svg, flags=re.DOTALL)
    svg = re.sub(r"'DejaVu Sans',[^;\"]*sans-serif", "'DejaVu Sans',sans-serif", svg)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    svg = re.sub(r"(\.\d\d)\d{3,}", r"\1", svg)
    return re.sub(r"> <", "><", " ".join(svg.split())).replace("<text", "\n<text") + "\n"


def svg_of(picture: Picture) -> str:
    text = io.StringIO()
    picture.savefig(text, format="svg")
    return shrunk(text.getvalue())


def rate_of(series: str, key: str, figures: Figures) -> float | None:
    if series == "ceiling":
        return peers.CEILINGS[key].millions if key in peers.CEILINGS else None
    if series in ("other kernels", "crypto_mb"):
        peer = peers.best("cpu" if series == "crypto_mb" else "gpu", key)
        return peer.rate(key) if peer else None
    source = OPERATIONS[key].source(series)
    return figures[source].value if source is not None and source in figures else None


def tidy(axes: Axes) -> None:
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter(PLAIN_NUMBERS))


@matplotlib.rc_context(STYLE)
def rates(figures: Figures) -> str:
    picture = Picture(figsize=(10, 6), layout="tight")
    axes = picture.subplots()
    for series, (marker, colour) in SERIES.items():
        found = {place: rate_of(series, key, figures) for place, key in enumerate(OPERATIONS)}
        points = {place: rate for place, rate in found.items() if rate}
        size = 5 if marker in "osD^" else 9
        axes.semilogx(
            [*points.values()], [*points], marker, color=colour, markersize=size, label=series
        )
    labels = [operation.label.replace("`", "") for operation in OPERATIONS.values()]
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    axes.set_xlabel("millions a second")
    axes.legend(ncol=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    tidy(axes)
    return svg_of(picture)


@matplotlib.rc_context(STYLE)
def load(curves: Mapping[str, Sequence[Row]]) -> str:
    picture = Picture(figsize=(10, 2.8 * len(curves)), layout="tight")
    grid = picture.subplots(len(curves), len(PANELS), squeeze=False)
    for line, (operation, rows) in zip(grid, curves.items(), strict=True):
        points = sorted(rows, key=lambda row: row.counter("offered"))
        offered = [row.counter("offered") for row in points]
        for axes, (panel, title) in zip(line, PANELS.items(), strict=True):
            for server, label in SERVERS.items():
                values = [row.counter(f"{server}_{panel}") for row in points]
                axes.loglog(offered, values, marker="o", markersize=3, label=label)
            axes.set(title=f"{operation}: {title}", xlabel="offered a second")
            axes.yaxis.set_major_formatter(ticker.StrMethodFormatter(PLAIN_NUMBERS))
            tidy(axes)
        line[0].legend()
    picture.suptitle(" ".join(describe([row for rows in curves.values() for row in rows])))
    return svg_of(picture)
