"""Brings the pages' tables up to date with some results."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from . import catalogue, losses, peers
from .headline import HEADLINE
from .library_tables import RATES
from .model import Caption, Figure, Source, Table
from .page import Page
from .results import Results, Row, describe, figure_from


@dataclass
class Outcome:
    figures: dict[Source, Figure] = field(default_factory=dict)  # all that the page now has
    notes: list[str] = field(default_factory=list)


def refusals(results: Results) -> list[str]:
    """Why some rows cannot be used."""
    found = [f"{row.file}: {row.name} failed: {row.error}" for row in results.rows if row.error]
    anywhere = "|".join(
        row
        for table in catalogue.TABLES
        if not table.needs_card
        for source in table.sources()
        for row in source.rows
    )
    on_host = Counter(
        row.file for row in results.rows if not row.card and not re.fullmatch(anywhere, row.name)
    )
    return found + [
        f"{file}: {count} of its rows need a card, and ran on the host back end"
        for file, count in on_host.items()
    ]


def merge(page: Page, table: Table, results: Results, outcome: Outcome) -> Caption:
    """A figure that the results lack stays, marked as earlier."""
    old, caption = page.read(table)
    new = {}
    used: list[Row] = []
    for source in table.sources():
        if rows := results.find(source, needs_card=table.needs_card):
            new[source] = figure_from(source, rows)
            used += rows
    if not new:
        outcome.figures |= old
        if results.rows:
            outcome.notes.append(f"{table.name}: no rows, so it stands as it was")
        return caption

    kept = {source: figure for source, figure in old.items() if source not in new}
    ages = {figure.is_earlier for figure in kept.values()}
    earlier = caption.earlier * (True in ages) + caption.latest * (False in ages)
    outcome.figures |= new | {key: replace(one, is_earlier=True) for key, one in kept.items()}
    outcome.notes.append(f"{table.name}: {len(new)} figures from the results, {len(kept)} kept")
    return Caption(describe(used), tuple(dict.fromkeys(earlier)))


def update(page: Page, readme: Page, results: Results) -> Outcome:
    """Changes the pages' text, and no file."""
    outcome = Outcome()
    captions = {table.name: merge(page, table, results, outcome) for table in catalogue.TABLES}
    for table in (*catalogue.TABLES, *peers.tables(), losses.table(outcome.figures)):
        page.write(table, outcome.figures, captions.get(table.name, Caption()))
    readme.write(HEADLINE, outcome.figures, captions[RATES.name])
    return outcome
