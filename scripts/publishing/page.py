"""Reads and writes the marked tables of a Markdown page.

The page is the only record of a figure, so a table is read back before it is changed.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from .model import BadInputError, Caption, Cell, Figure, Figures, Source, Table

SINGLE = r"\*"
EARLIER = "†"
SOME_SINGLE = f"{SINGLE} A single run."
ALL_SINGLE = "Each is a single run."
SOME_EARLIER = f"{EARLIER} From earlier:"
FIGURE = re.compile(rf"(\d[\d,]*(?:\.\d+)?)({re.escape(SINGLE)})?({EARLIER})?")


def line_of(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def cells_in(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("|")[1:-1]]


def content_of(cell: Cell, figures: Figures) -> Figure | str:
    if isinstance(cell, Source):
        return figures.get(cell, "")
    return cell if isinstance(cell, str) else cell(figures)


def render(table: Table, figures: Figures, caption: Caption) -> str:
    rows = [[content_of(cell, figures) for cell in row] for row in table.rows]
    shown = [cell for row in rows for cell in row if isinstance(cell, Figure)]
    all_single = all(figure.is_single for figure in shown)

    def text_of(cell: Figure | str) -> str:
        if isinstance(cell, str):
            return cell
        return cell.text + SINGLE * (cell.is_single and not all_single) + EARLIER * cell.is_earlier

    lines = [line_of(table.headings), line_of("---" for _ in table.headings)]
    lines += [line_of(map(text_of, row)) for row in rows]
    notes = list(caption.latest)
    if any(figure.is_single for figure in shown):
        notes.append(ALL_SINGLE if all_single else SOME_SINGLE)
    if any(figure.is_earlier for figure in shown):
        notes += [SOME_EARLIER, *caption.earlier]
    return "\n".join([*lines, "", *notes]).strip()


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.text = path.read_text(encoding="utf-8")
        except OSError as error:
            raise BadInputError(f"{path}: {error.strerror}") from error

    def block(self, name: str) -> re.Match[str]:
        start, end = f"<!-- figures: {name} -->", "<!-- end of figures -->"
        found = re.search(rf"{start}\n((?:(?!<!-- figures).)*?){end}", self.text, re.DOTALL)
        if found is None or self.text.count(start) != 1:
            raise BadInputError(f"{self.path}: it needs one line `{start}`, and `{end}` below it")
        return found

    def read(self, table: Table) -> tuple[dict[Source, Figure], Caption]:
        lines = [line for line in self.block(table.name)[1].splitlines() if line]
        notes = [line for line in lines if line[0] != "|" and line not in (SOME_SINGLE, ALL_SINGLE)]
        split = notes.index(SOME_EARLIER) if SOME_EARLIER in notes else len(notes)
        figures = self.figures_in(table, [cells_in(line) for line in lines if line[0] == "|"])
        if ALL_SINGLE in lines:
            figures = {source: replace(one, is_single=True) for source, one in figures.items()}
        return figures, Caption(tuple(notes[:split]), tuple(notes[split + 1 :]))

    def figures_in(self, table: Table, grid: list[list[str]]) -> dict[Source, Figure]:
        """Refuses what it does not know, as rewriting the table would lose that."""
        known = {
            tuple(row[: table.labels]): dict(zip(table.headings, row, strict=True))
            for row in table.rows
        }
        figures = {}
        for texts in grid[2:]:
            place = f"{self.path}: table `{table.name}`, row {', '.join(texts[: table.labels])}"
            cells = known.get(tuple(texts[: table.labels]))
            if cells is None or len(texts) != len(grid[0]) or not set(grid[0]) <= set(cells):
                raise BadInputError(f"{place}: the catalogue has no such row, or not its columns")
            for heading, text in zip(grid[0], texts, strict=True):
                cell, found = cells[heading], FIGURE.fullmatch(text)
                if isinstance(cell, Source) and found:
                    figures[cell] = Figure(found[1], bool(found[2]), bool(found[3]))
                elif text and (isinstance(cell, Source) or cell == ""):
                    raise BadInputError(f"{place}: `{text}` is no figure of column {heading}")
        return figures

    def write(self, table: Table, figures: Figures, caption: Caption) -> None:
        start, end = self.block(table.name).span(1)
        self.text = f"{self.text[:start]}\n{render(table, figures, caption)}\n\n{self.text[end:]}"
