"""What a table is made of."""

import enum
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass


class BadInputError(Exception):
    """A file cannot be used. The message names it, and says why."""


class Setting(enum.Enum):
    """What tells apart runs of a row that has only one name."""

    USUAL = enum.auto()
    LIMITED_QUEUES = enum.auto()  # the driver's, as under `gbp run`
    OWN_MLKEM = enum.auto()  # under an OpenSSL that has none


@dataclass(frozen=True)
class Source:
    """Where a figure comes from: `scale` times the greatest value of a counter in some rows."""

    rows: tuple[str, ...]  # regular expressions, in the syntax that Python and POSIX share
    counter: str
    scale: float = 1
    inverted: bool = False  # `scale` over that value instead
    setting: Setting = Setting.USUAL


@dataclass(frozen=True)
class Figure:
    """A number as the page shows it."""

    text: str
    is_single: bool = False  # of one run, and no median
    is_earlier: bool = False  # than the run that last changed its table

    @property
    def value(self) -> float:
        return float(self.text.replace(",", ""))


Figures = Mapping[Source, Figure]
# A cell is measured, or fixed, or worked out from the measured ones.
Cell = Source | str | Callable[[Figures], Figure | str]


@dataclass(frozen=True)
class Table:
    name: str  # as in its marker
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    labels: int = 1  # how many columns name a row
    needs_card: bool = True

    def sources(self) -> Iterator[Source]:
        return (cell for row in self.rows for cell in row if isinstance(cell, Source))


@dataclass(frozen=True)
class Caption:
    """Lines that say where a table's figures were measured."""

    latest: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()


def rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, and never with an exponent."""
    if value == 0:
        return "0"
    value = float(f"{value:.{digits}g}")
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
