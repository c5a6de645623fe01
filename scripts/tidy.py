#!/usr/bin/env python3
"""Runs clang-tidy on the C++ files of a build folder, or on some of them: tidy.py BUILD [FILE]...

Most of its time goes on headers, so the files of a target are checked as one. They are joined and
not included, because the analyzer and several checks and warnings see only the main file.

A header is checked as part of every file that includes it. One that is named is checked alone,
which leaves out whatever shows only when its templates are instantiated.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From this version on it passes over the system's headers, which makes it several times faster.
CLANG_TIDY = "clang-tidy-22"

# These are in no build's compile commands, as a test or a user compiles them.
UNBUILT = (
    "examples/**/*.cpp",
    "tests/commands/*.cpp",
    "tests/constant_time/on_host.cpp",
    "tests/misuse/*.cpp",
)
LIBRARY_FOLDERS = [
    ROOT / "include",
    *ROOT.glob("backends/*/include"),
    *ROOT.glob("adapters/*/include"),
]
LIBRARY_FLAGS = ("-std=c++20", "-DWITH_CUDA", *(f"-I{folder}" for folder in LIBRARY_FOLDERS))

# Makes readability-duplicate-include forget what the file before it included.
SEPARATOR = "#undef GBP_NEXT_FILE"


@dataclass
class Unit:
    folder: Path
    flags: tuple[str, ...]
    sources: list[Path]


def sources_of(compiled: Path) -> list[Path]:
    if compiled.parent.name == "Unity":
        included = re.findall(r'#include "(.+)"', compiled.read_text())
        return [source for name in included for source in sources_of(Path(name))]
    return [compiled] if compiled.suffix == ".cpp" else []  # protoc's output ends in .cc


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
    units = [Unit(folder, flags, sources) for (_, folder, flags), sources in groups.items()]
    built = {source for unit in units for source in unit.sources}
    unbuilt = [path for pattern in UNBUILT for path in ROOT.glob(pattern) if path not in built]
    # One example includes the CUDA toolkit's header. Without the toolkit it is passed over.
    cache = (build / "CMakeCache.txt").read_text()
    toolkit = re.findall(r"^CUDAToolkit_BIN_DIR:\w+=(/.*)", cache, re.MULTILINE)
    flags = (*LIBRARY_FLAGS, *(f"-isystem{folder}/../include" for folder in toolkit))
    unbuilt = [path for path in unbuilt if toolkit or "<cuda_runtime" not in path.read_text()]
    return units + [Unit(folder_of(path), flags, [path]) for path in unbuilt]


def narrowed(units: list[Unit], files: list[Path]) -> list[Unit]:
    """The units of only these files. A header takes the flags of a unit in its folder, if any."""
    chosen: dict[int, Unit] = {}
    headers = []
    for file in files:
        if file.suffix == ".hpp":
            near = (unit.flags for unit in units if unit.folder == folder_of(file))
            headers.append(Unit(folder_of(file), next(near, LIBRARY_FLAGS), [file]))
        elif unit := next((unit for unit in units if file in unit.sources), None):
            chosen.setdefault(id(unit), Unit(unit.folder, unit.flags, [])).sources.append(file)
        else:
            sys.exit(f"{file} is neither a header nor a C++ file that this build compiles")
    return [*chosen.values(), *headers]


def passes(unit: Unit, mirror: Path) -> bool:
    lines: list[str] = []
    places: list[str] = []
    for source in unit.sources:
        is_header = source.suffix == ".hpp"
        own = [f'#include "{source}"'] if is_header else source.read_text().splitlines()
        own.append(SEPARATOR)
        lines += own
        places += [f"{source}:{number}" for number, _ in enumerate(own, start=1)]
    handle, joined = tempfile.mkstemp(".cpp", dir=mirror / unit.folder.relative_to(ROOT))
    with open(handle, "w") as file:
        file.write("\n".join(lines) + "\n")

    command = [CLANG_TIDY, "--quiet", joined, "--", *unit.flags, f"-iquote{unit.folder}"]
    command += ["-Wno-unknown-warning-option"]  # the flags may be GCC's
    # Otherwise a function that another file calls is analysed only with that caller's arguments.
    command += ["-Xclang", "-analyzer-inlining-mode=all"]
    run = subprocess.run(command, check=False, capture_output=True, text=True)
    if run.returncode != 0:
        place = re.compile(rf"{re.escape(joined)}:(\d+)")
        print(place.sub(lambda found: places[int(found[1]) - 1], run.stdout + run.stderr))
    return run.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    units = units_of(build)
    if files_named := [Path(name).resolve() for name in sys.argv[2:]]:
        units = narrowed(units, files_named)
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
