"""Constant time on the card: each secret kernel's counts must not change with its secrets.

Runs the program in the argument under Nsight Compute, and prints the counts.
"""

import csv
import re
import shutil
import subprocess
import sys

METRICS = (
    "smsp__inst_executed.sum",  # instructions that waves issue, which divergence adds to
    "smsp__thread_inst_executed.sum",  # the same, times the lanes that have not branched away
    "l1tex__t_requests.sum",  # loads and stores
    "l1tex__t_sectors.sum",  # the 32-byte pieces of memory that they touch
)

# A launch that reads nothing but the seed of a matrix, a part of the public key.
PUBLIC = re.compile(
    r"SideBySide<fips20[34]::SampleMatrixVartime<fips20[34]::\w+(<\d+>)?\s*>\s*>\s*"
)


def skip(why):
    print("skipped:", why)
    sys.exit(77)


def counts(program, pattern):
    """Maps each launch, by its number and its stage, to its counts."""
    command = ["ncu", "--clock-control=none", "--csv", "--page=raw", "--print-units=base"]
    command += ["--print-kernel-base=demangled", "--metrics", ",".join(METRICS), program, pattern]
    run = subprocess.run(command, check=False, capture_output=True, text=True)
    if "ERR_NVGPUCTRPERM" in run.stdout:
        skip("this user may not read the card's counters")
    assert run.returncode == 0, run.stdout + run.stderr
    rows = csv.DictReader(line for line in run.stdout.splitlines() if line.startswith('"'))
    return {
        (int(row["ID"]), stage_of(row["Kernel Name"])): [
            int(row[m].replace(",", "")) for m in METRICS
        ]
        for row in rows
        if row["ID"]
    }


def stage_of(kernel):
    return re.sub(r"gbp::(detail::|test::)?|\(int\)|>\(.*", "", kernel.split(", ", 2)[2])


def main(program):
    trial = subprocess.run([program], check=False, capture_output=True, text=True)
    if trial.returncode == 77:
        skip(trial.stdout)
    if not shutil.which("ncu"):
        skip("Nsight Compute's ncu is not installed")

    runs = [counts(program, pattern) for pattern in ("zeros", "ones", "random")]
    print("stage", *METRICS, "for zeros, ones and random secrets", sep="\t")
    differing = set()
    for launch, first in runs[0].items():
        equal = all(run[launch] == first for run in runs)
        print(launch[1], *first, "equal" if equal else [run[launch] for run in runs[1:]], sep="\t")
        if not equal and not PUBLIC.fullmatch(launch[1]):
            differing.add(launch)

    planted = {launch for launch in runs[0] if "LeakBy" in launch[1]}
    assert planted, "the planted leaks did not run"
    assert len(runs[0]) > len(planted), "no real kernel ran"
    assert differing == planted, f"wrong verdict for {differing ^ planted}"


if __name__ == "__main__":
    main(sys.argv[1])
