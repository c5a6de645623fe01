"""Reads the file that scripts/measure.py writes."""

import json
import math
import re
from datetime import date
from pathlib import Path
from typing import Any

LEAST_REPETITIONS = 5
MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}

Row = dict[str, Any]


class BadInputError(Exception):
    """A file cannot be used. The message says why."""


def rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, and never with an exponent."""
    if value == 0:
        return "0"
    value = float(f"{value:.{digits}g}")
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


class Results:
    """The medians of one run on one card. Asking for one that it lacks is an error."""

    def __init__(self, file: Path) -> None:
        try:
            report = json.loads(file.read_text(encoding="utf-8-sig"))
            self.context: Row = report["context"]
            self.servers: list[Row] = report["servers"]
            rows: list[Row] = report["benchmarks"]
        except ValueError as error:
            raise BadInputError(f"{file} is not JSON, or is cut short: {error}") from error
        except (KeyError, TypeError) as error:
            raise BadInputError(f"{file} was not written by scripts/measure.py") from error
        if self.context["gpu"] == "no card":
            raise BadInputError(f"{file} is from a machine with no card")
        for row in rows:
            if row.get("error_occurred"):
                raise BadInputError(f"{row['run_name']} failed: {row['error_message']}")
        self.medians = [
            row
            for row in rows
            if row.get("aggregate_name") == "median" and row["repetitions"] >= LEAST_REPETITIONS
        ]

    def machine(self) -> str:
        processor = " ".join(re.sub(r"\((R|TM)\)", "", self.context["cpu"]).split())
        openssl = " ".join(self.context["openssl"].split()[:2])
        month = f"{date.fromisoformat(self.context['date'][:10]):%B %Y}"
        cores = f"{self.context['num_cpus']} cores of {processor}"
        return f"{self.context['gpu']}, {cores}, {openssl}, {month}"

    def variants(self, name: str) -> list[Row]:
        """A row may have been run in several ways, such as with different numbers of jobs."""
        found = [row for row in self.medians if row["run_name"].startswith(f"{name}/")]
        if not found:
            raise BadInputError(f"there is no median of {LEAST_REPETITIONS} for {name}")
        return found

    def counter(self, name: str, counter: str = "items_per_second") -> float:
        """Of the variant in which it is greatest."""
        return float(max(row[counter] for row in self.variants(name)))

    def milliseconds(self, name: str) -> float:
        times = (row["real_time"] * MILLISECONDS[row["time_unit"]] for row in self.variants(name))
        return float(min(times))

    def server(self, server: str, key: str, mode: str, backend: str = "cuda") -> Row:
        wanted = {"server": server, "key": key, "mode": mode, "backend": backend}
        name = " ".join(wanted.values())
        for row in self.servers:
            if wanted.items() <= row.items() and len(row["gains"]) >= LEAST_REPETITIONS:
                if row["doubt"]:
                    raise BadInputError(f"the row for {name} is void: {row['doubt']}")
                return row
        raise BadInputError(f"there is no median of {LEAST_REPETITIONS} for {name}")
