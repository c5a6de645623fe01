#!/usr/bin/env python3
"""Checks that each header in the arguments compiles alone, with Clang and without a warning.

Parsing what a header includes takes far longer than parsing the header. So each one is precompiled,
on top of the precompiled form of the largest header that it includes. That gives it no declaration
which it does not include itself.
"""

import functools
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / "include", *ROOT.glob("backends/*/include"), *ROOT.glob("adapters/*/include")]
COMPILER = ["clang++-22", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-x", "c++-header"]

# A system header counts as this many of the project's, as it takes about that much longer to parse.
SYSTEM_WEIGHT = 5


@functools.cache
def includes_of(header: Path) -> frozenset[Path | str]:
    """All that it includes outside any #if, at any depth: our headers by path, others by name."""
    found: set[Path | str] = set()
    depth = 0
    for directive, name in re.findall(r'^#(\w+)(?: [<"](\S+)[>"])?', header.read_text(), re.M):
        depth += directive.startswith("if") - (directive == "endif")
        if directive == "include" and depth == 0:
            places = (folder / name for folder in (header.parent, *FOLDERS))
            ours = next((place.resolve() for place in places if place.is_file()), None)
            found |= {ours, *includes_of(ours)} if ours else {name}
    return frozenset(found)


def weight_of(header: Path) -> int:
    return sum(1 if isinstance(name, Path) else SYSTEM_WEIGHT for name in includes_of(header))


def precompile(header: Path, output: Path, base: Future[Path | None] | None) -> Path | None:
    """Returns the output, or None if the header does not compile."""
    command = [*COMPILER, "-fpch-instantiate-templates", *(f"-I{folder}" for folder in FOLDERS)]
    if base and (precompiled := base.result()):
        command += ["-include-pch", str(precompiled)]
    run = subprocess.run([*command, header, "-o", output], check=False)
    return output if run.returncode == 0 else None


def main() -> int:
    # A header is heavier than any that it includes, so this order puts its base before it.
    headers = sorted((Path(name).resolve() for name in sys.argv[1:]), key=weight_of)
    jobs: dict[Path, Future[Path | None]] = {}
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        for number, header in enumerate(headers):
            included = includes_of(header)
            base = next((jobs[other] for other in reversed(jobs) if other in included), None)
            jobs[header] = pool.submit(precompile, header, Path(folder, f"{number}.pch"), base)
    failed = [job.result() for job in jobs.values()].count(None)
    print(f"{len(jobs)} headers checked, of which {failed} failed")
    return 1 if failed or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
