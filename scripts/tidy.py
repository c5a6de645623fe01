#!/usr/bin/env python3
"""Runs clang-tidy on the C++ files of the build folder in the argument.

Most of its time goes on headers, so the files of a target are checked as one. They are joined and
not included, because the analyzer and several checks and warnings see only the main file. Where
several are whole programs, each is put in a namespace of its own.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Makes readability-duplicate-include forget what the file before it included.
SEPARATOR = "#undef GBP_NEXT_FILE"


@dataclass
class Unit:
    folder: Path
    flags: tuple[str, ...]
    sources: list[Path]


def sources_of(compiled: Path) -> list[Path]:
    if compiled.parent.name == "Unity":
        return [Path(name) for name in re.findall(r'#include "(.+)"', compiled.read_text())]
    return [compiled] if compiled.suffix == ".cpp" else []


def folder_of(source: Path) -> Path:
    """The subfolders of the provider or of a command count as one, as they share headers."""
    folders = source.resolve().parent.relative_to(ROOT).parts
    return ROOT.joinpath(*(folders[:2] if folders[0] in ("adapters", "apps") else folders))


def units_of(build: Path) -> list[Unit]:
    groups: dict[tuple[Path, Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        target = Path(words[output + 1].partition(".dir/")[0])
        for source in sources_of(Path(entry["file"])):
            groups[target, folder_of(source), tuple(words[1:output])].append(source)
    return [Unit(folder, flags, sources) for (_, folder, flags), sources in groups.items()]


def enclosed(lines: list[str], namespace: str) -> list[str]:
    """Opens it on the blank line after the includes, so that every line keeps its number."""
    blank = 1 + max(i for i, line in enumerate(lines) if line.startswith("#include"))
    opening = f"namespace {namespace} {{ {lines[blank]}"
    return [*lines[:blank], opening, *lines[blank + 1 :], f"}}  // namespace {namespace}"]


def passes(unit: Unit, mirror: Path) -> bool:
    are_programs = sum("\nint main(" in source.read_text() for source in unit.sources) > 1
    lines: list[str] = []
    places: list[str] = []
    for source in unit.sources:
        own = source.read_text().splitlines()
        own = [*(enclosed(own, f"of_{source.stem}") if are_programs else own), SEPARATOR]
        lines += own
        places += [f"{source}:{number}" for number, _ in enumerate(own, start=1)]
    joined = mirror / unit.folder.relative_to(ROOT) / f"joined_{unit.sources[0].name}"
    joined.write_text("\n".join(lines) + "\n")

    command = ["clang-tidy-19", "--quiet", str(joined), "--", *unit.flags, f"-iquote{unit.folder}"]
    # Otherwise a function that another file calls is analysed only with that caller's arguments.
    command += ["-Xclang", "-analyzer-inlining-mode=all"]
    run = subprocess.run(command, check=False, capture_output=True, text=True)
    if run.returncode != 0:
        place = re.compile(rf"{re.escape(str(joined))}:(\d+)")
        print(place.sub(lambda found: places[int(found[1]) - 1], run.stdout + run.stderr))
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    units = units_of(build)
    units.sort(key=lambda unit: sum(path.stat().st_size for path in unit.sources), reverse=True)

    # The joined files lie in a copy of the folders, so that each finds its own .clang-tidy.
    mirror = build / "tidy"
    shutil.rmtree(mirror, ignore_errors=True)
    for unit in units:
        own = unit.folder.relative_to(ROOT)
        (mirror / own).mkdir(parents=True, exist_ok=True)
        for folder in (own, *own.parents):
            if (settings := ROOT / folder / ".clang-tidy").exists():
                shutil.copy(settings, mirror / folder)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda unit: passes(unit, mirror), units)).count(False)
    files = sum(len(unit.sources) for unit in units)
    print(f"{files} files checked as {len(units)}, of which {failed} failed")
    return 1 if failed or not units else 0


if __name__ == "__main__":
    sys.exit(main())
