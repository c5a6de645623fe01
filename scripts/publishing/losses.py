"""Works out from the other tables where gbp is the slower."""

from collections.abc import Iterator
from dataclasses import dataclass

from . import peers
from .library_tables import GRID, SYMMETRIC, on_a_core
from .model import Cell, Figures, Source, Table, rounded
from .operations import OPERATIONS
from .serving_tables import ALL_CORES, HANDSHAKES, OVERHEAD, PARITY

TIE = 1.05  # runs differ by more than this

Quantity = Cell | float | None


@dataclass(frozen=True)
class Case:
    """gbp takes `above` over `below` times as long as its rival."""

    label: str
    above: Quantity
    below: Quantity

    def slowdown(self, figures: Figures) -> float | None:
        def value_of(quantity: Quantity) -> float | None:
            if isinstance(quantity, Source):
                return figures[quantity].value if quantity in figures else None
            return quantity if isinstance(quantity, int | float) else None

        above, below = value_of(self.above), value_of(self.below)
        return above / below if above and below else None


def peer_rate(processor: str, key: str) -> float | None:
    peer = peers.best(processor, key)
    return peer.rate(key) if peer else None


def peer_latency(key: str) -> float | None:
    peer = peers.quickest(key)
    return peer.ms_for_256[key] if peer else None


def cases_in(table: Table, ours: str, theirs: str | None = None) -> Iterator[Case]:
    """Of a column of rates beside another, or of a column of their ratios."""
    for row in table.rows:
        cells = dict(zip(table.headings, row, strict=True))
        label = ", ".join(map(str, row[: table.labels]))
        yield Case(label, cells[theirs] if theirs else 1, cells[ours])


def contests() -> Iterator[tuple[str, str, list[Case]]]:
    every = OPERATIONS.values()
    yield (
        "One request",
        "OpenSSL on a core",
        [Case(one.label, one.source("lone"), on_a_core(one)) for one in every],
    )
    yield (
        "256 requests",
        "other kernels",
        [Case(one.label, one.source("latency"), peer_latency(one.key)) for one in every],
    )
    yield (
        "`kernel`",
        "other kernels",
        [Case(one.label, peer_rate("gpu", one.key), one.source("kernel")) for one in every],
    )
    for kind in ("bulk", "request", "evp"):
        yield (
            f"`{kind}`",
            "OpenSSL on all cores",
            [Case(one.label, one.source("openssl"), one.source(kind)) for one in every],
        )
        yield (
            f"`{kind}`",
            "crypto_mb on all cores",
            [Case(one.label, peer_rate("cpu", one.key), one.source(kind)) for one in every],
        )
    for kind, place in (("`kernel`", "on the card"), ("`bulk`", "from host memory")):
        for table, what in ((SYMMETRIC, "Hashes and AES"), (GRID, "The `grid`")):
            yield f"{what}, {place}", "OpenSSL on all cores", [*cases_in(table, kind, "`openssl`")]
    yield "Handshakes", "unmodified OpenSSL", [*cases_in(HANDSHAKES, "Speed-up")]
    yield (
        "Routing",
        "unmodified OpenSSL",
        [
            Case(f"{case.label}, jobs: {jobs}", case.above, case.below)
            for table in (PARITY, ALL_CORES)
            for jobs in table.headings[1:]
            for case in cases_in(table, jobs)
        ],
    )
    yield (
        "Tasks with nothing to offload",
        "unmodified OpenSSL",
        [*cases_in(OVERHEAD, "Ratio of speeds")],
    )


def table(figures: Figures) -> Table:
    rows = []
    for what, rival, cases in contests():
        known = [(times, case.label) for case in cases if (times := case.slowdown(figures))]
        if lost := sorted(case for case in known if case[0] > TIE):
            span = " to ".join(dict.fromkeys(rounded(lost[end][0], 2) for end in (0, -1)))
            rows.append([what, rival, f"{len(lost)} of {len(known)}", span, lost[-1][1]])
    return Table("losses", ["What", "Against", "Cases lost", "Times as long", "Worst"], rows)
