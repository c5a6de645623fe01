#!/usr/bin/env python3
"""Runs the rows of gbp_bench that docs/performance.md needs, and writes FOLDER/PART.json.

GBP_OPENSSL35 is the prefix of an OpenSSL 3.5, if the system's is older.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from publishing.model import BadInputError, Setting
from publishing.parts import PARTS, Part, rows_of

LIMITED_QUEUES = {"CUDA_DEVICE_MAX_CONNECTIONS": "2", "CUDA_DEVICE_MAX_COPY_CONNECTIONS": "1"}


def environment_for(part: Part) -> dict[str, str]:
    environment = {key: value for key, value in os.environ.items() if key not in LIMITED_QUEUES}
    if part.setting == Setting.LIMITED_QUEUES:
        environment |= LIMITED_QUEUES
    prefix = environment.get("GBP_OPENSSL35")
    if prefix and part.setting != Setting.OWN_MLKEM:
        for key, folder in (("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")):
            places = [str(Path(prefix, folder).absolute()), environment.get(key)]
            environment[key] = os.pathsep.join(filter(None, places))
    return environment


def command_for(bench: Path, part: Part, *options: str) -> list[str]:
    rows = f"--benchmark_filter=^({'|'.join(rows_of(part))})/iterations:"
    return [str(bench.absolute()), rows, f"--benchmark_repetitions={part.repetitions}", *options]


def rows_in(bench: Path, part: Part, option: str) -> list[str]:
    command = command_for(bench, part, option)
    listed = subprocess.run(
        command, env=environment_for(part), capture_output=True, text=True, check=False
    )
    if listed.returncode != 0:
        raise BadInputError(f"{bench} does not run: {listed.stderr.strip()}")
    return [line.split("/iterations:")[0] for line in listed.stdout.splitlines()]


def check(bench: Path, part: Part) -> None:
    """That this machine has the part's rows. It may lack AVX-512, and `scale` needs no card."""
    present = rows_in(bench, part, "--benchmark_list_tests")
    for row in rows_of(part):
        is_optional = "multibuffer" in row or row.startswith("scale/")
        if not is_optional and not any(re.fullmatch(row, name) for name in present):
            raise BadInputError(f"{part.name} needs a card and OpenSSL 3.5: there is no row {row}")


def measure(bench: Path, part: Part, folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{part.name}.json"
    start = time.monotonic()
    command = command_for(bench, part, f"--benchmark_out={file}")
    status = subprocess.run(command, env=environment_for(part), check=False).returncode
    print(f"{file}: {time.monotonic() - start:.0f} s, exit status {status}", flush=True)
    return status == 0


def main() -> int:
    parts = {part.name: part for part in PARTS}
    built = Path(__file__).resolve().parent.parent / "build/release/bin/gbp_bench"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts, metavar="PART", help=", ".join(parts))
    parser.add_argument("--out", type=Path, default=Path("build/results"), metavar="FOLDER")
    parser.add_argument("--bench", type=Path, default=built, help="the program")
    parser.add_argument("--list", action="store_true", help="name their rows on a card, run none")
    arguments = parser.parse_args()
    chosen = [parts[name] for name in arguments.parts]
    try:
        if arguments.list:
            for part in chosen:
                print(*rows_in(arguments.bench, part, "--list_card_rows"), sep="\n")
            return 0
        for part in chosen:
            check(arguments.bench, part)
        failed = [part for part in chosen if not measure(arguments.bench, part, arguments.out)]
    except (BadInputError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
