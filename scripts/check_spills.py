#!/usr/bin/env python3
"""Checks that no kernel of the library in the argument uses local memory, on any card nvcc knows.

Nothing wipes that memory, so a register that spills into it may leave a secret behind. For each
target this assembles the PTX that the driver would choose: the newest that is not above it.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def output_of(*command: str | Path, folder: str | None = None) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=folder).stdout


def target_of(ptx: Path) -> int:
    return int(re.findall(r"^\.target sm_(\d+)", ptx.read_text(), re.MULTILINE)[0])


def complaints(target: int, ptx: Path) -> str:
    command = ["ptxas", f"-arch=sm_{target}", "--warn-on-local-memory-usage", "--warning-as-error"]
    run = subprocess.run(
        [*command, str(ptx), "-o", os.devnull], check=False, capture_output=True, text=True
    )
    return "" if run.returncode == 0 else f"sm_{target}: {run.stderr}"


def main() -> int:
    library = Path(sys.argv[1]).resolve()
    known = sorted(map(int, re.findall(r"\d+", output_of("nvcc", "--list-gpu-code"))))
    listing = output_of("cuobjdump", "--dump-resource-usage", library)
    built = set(map(int, re.findall(r"Fatbin elf code:\s+=+\s+arch = sm_(\d+)", listing)))
    found = re.findall(r"Function (\S+):\s+REG:\d+ STACK:[1-9]", listing)
    failures = [f"built with a stack frame: {name}" for name in found]

    with tempfile.TemporaryDirectory() as folder:
        output_of("cuobjdump", "--extract-ptx", "all", library, folder=folder)
        targets = {ptx: target_of(ptx) for ptx in Path(folder).iterdir()}
        jobs: list[tuple[int, Path]] = []
        for card in known:
            chosen = max((target for target in targets.values() if target <= card), default=None)
            if card in built:
                print(f"sm_{card}: the library's own machine code")
            elif chosen is None:
                print(f"sm_{card}: the library has no code for it")
            else:
                print(f"sm_{card}: from the PTX for compute_{chosen}")
                jobs += [(card, ptx) for ptx, target in targets.items() if target == chosen]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            failures += filter(None, pool.map(lambda job: complaints(*job), jobs))

    if not built and not jobs:
        failures.append(f"{library} has no kernel")
    print(*failures or ["No kernel uses local memory."], sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
