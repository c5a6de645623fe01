"""Reads the JSON that gbp_bench writes."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median
from typing import Any

from .model import BadInputError, Figure, Setting, Source, rounded

MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}

Entry = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """All the repetitions of one benchmark in one file."""

    name: str
    file: Path
    card: str | None
    machine: str  # in words, with the month
    setting: Setting
    repetitions: int
    counters: dict[str, float]  # their medians; "ms" is the time of an iteration
    error: str | None

    def counter(self, name: str) -> float:
        value = self.counters.get(name, math.nan)
        if not 0 <= value < math.inf:
            raise BadInputError(f"{self.file}: {self.name} has no usable `{name}`")
        return value


def machine_in(context: Entry) -> str:
    card = "No card" if context["gpu"] == "no card" else context["gpu"]
    processor = " ".join(re.sub(r"\((R|TM)\)", "", context["cpu"]).split())
    openssl = " ".join(context["openssl"].split()[:2])
    month = f"{date.fromisoformat(context['date'][:10]):%B %Y}"
    return f"{card}, {context['num_cpus']} cores of {processor}, {openssl}, {month}"


def setting_of(name: str, context: Entry) -> Setting:
    major, minor = context["openssl"].split()[1].split(".")[:2]
    if name.startswith("cpu1/") and (int(major), int(minor)) < (3, 5):
        return Setting.OWN_MLKEM
    return Setting.LIMITED_QUEUES if "cuda_connections" in context else Setting.USUAL


def counters_in(entry: Entry) -> dict[str, float]:
    numbers = {key: float(value) for key, value in entry.items() if isinstance(value, int | float)}
    return numbers | {"ms": numbers["real_time"] * MILLISECONDS[entry["time_unit"]]}


def medians_of(entries: Sequence[Entry]) -> tuple[int, dict[str, float]]:
    """With how many repetitions they stand for."""
    for entry in entries:
        if entry.get("aggregate_name") == "median":
            return int(entry["repetitions"]), counters_in(entry)
    runs = [counters_in(entry) for entry in entries if entry["run_type"] == "iteration"]
    return len(runs), {key: median(run[key] for run in runs) for key in runs[0]}


def rows_in(file: Path, report: Entry) -> Iterator[Row]:
    context = report["context"]
    card = None if context["gpu"] == "no card" else context["gpu"]
    machine = machine_in(context)
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in report["benchmarks"]:
        entries[entry["run_name"].split("/iterations:")[0]].append(entry)
    for name, own in entries.items():
        error = next((entry["error_message"] for entry in own if entry.get("error_occurred")), None)
        repetitions, counters = medians_of(own) if error is None else (0, {})
        yield Row(
            name, file, card, machine, setting_of(name, context), repetitions, counters, error
        )


def read(file: Path) -> list[Row]:
    try:
        report = json.loads(file.read_text())
    except OSError as error:
        raise BadInputError(f"{file}: {error.strerror}") from error
    except ValueError as error:
        raise BadInputError(f"{file}: not JSON, or cut short: {error}") from error
    try:
        return list(rows_in(file, report))
    except KeyError as error:
        raise BadInputError(f"{file}: not gbp_bench's output, as it lacks {error}") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise BadInputError(f"{file}: not gbp_bench's output: {error}") from error


class Results:
    """The rows of several files, from one kind of card."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.rows = [row for file in files for row in read(file)]
        if len(cards := {row.card: row.file for row in self.rows if row.card}) > 1:
            both = " and ".join(f"{file} is from {card}" for card, file in cards.items())
            raise BadInputError(f"{both}: give one card's files at a time")

    def find(self, source: Source, *, needs_card: bool = True) -> list[Row]:
        """A row for each of the source's, or none at all.

        Of rivals it takes a card's, then that with most repetitions, and then the last.
        """
        found = []
        for pattern in source.rows:
            rivals = [
                row
                for row in reversed(self.rows)
                if re.fullmatch(pattern, row.name)
                and row.setting == source.setting
                and row.error is None
                and (row.card or not needs_card)
            ]
            if not rivals:
                return []
            found.append(max(rivals, key=lambda row: (bool(row.card), row.repetitions)))
        return found


def figure_from(source: Source, rows: Sequence[Row]) -> Figure:
    row = max(rows, key=lambda row: row.counter(source.counter))
    value = row.counter(source.counter)
    if source.inverted and value == 0:
        raise BadInputError(f"{row.file}: {row.name} has no usable `{source.counter}`")
    value = source.scale / value if source.inverted else source.scale * value
    text = f"{value:,.0f}" if source.counter == "count" else rounded(value)
    return Figure(text, is_single=row.repetitions == 1)


def describe(rows: Sequence[Row]) -> tuple[str, ...]:
    """A line for each machine that the rows are from."""
    lines = []
    for machine in sorted({row.machine for row in rows}):
        counts = sorted({row.repetitions for row in rows if row.machine == machine} - {1})
        medians = f"; medians of {' or '.join(map(str, counts))}" if counts else ""
        lines.append(f"{machine}{medians}.")
    return tuple(lines)
