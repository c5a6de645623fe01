#!/usr/bin/env python3
"""Measures all that docs/performance.md shows, on one machine, and writes it to one JSON file.

It needs root, a card, AVX-512 IFMA, HAProxy, nginx, Apache and PostgreSQL, and a build with the
nginx module and the gateway. GBP_OPENSSL35 is the prefix of OpenSSL 3.5, if the system's is older.

The file has gbp_bench's report, cut down to each row's median and spread. Its key "servers" has the
rows of bench/servers.py.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
REPETITIONS = 5

CURVES = "x25519_derive|p256_verify|ed25519_(sign|verify)"
SIGNATURES = "p(256|384)_sign|rsa(2048|4096)_private"
LATTICES = "(x25519)?mlkem768_encaps|mldsa65_(sign|verify)"

# Regular expressions for the starts of gbp_bench's names.
ROWS = (
    f"(kernel|bulk|evp|openssl|multibuffer)/({CURVES}|{SIGNATURES}|{LATTICES})/"
    "(cuda/(keys:10000/|callers:[0-9]+/jobs:1024/)?|callers:[0-9]+/jobs:0/)?iterations",
    "kernel/(x25519_keygen|p256_(nonce|ecdh)|p384_(verify|ecdh)|rsa3072_private|mldsa65_keygen)/",
    "(kernel|evp)/mlkem768_(keygen/|decaps/cuda/(key:seed|callers:[0-9]+/jobs:512))",
    "request/(x25519_derive|p(256|384)_sign)/.*callers:8",
    "evp1/.*jobs:(640|768)",
    "(manykeys|pinned|remote)/",
    f"latency/({CURVES}|p(256|384)_ecdh|p384_sign|rsa[0-9]+_private|(x25519)?mlkem768_encaps)/"
    "cuda/(keys:10000/)?idle_us:200/",
    "lone/(x25519_derive|rsa2048_private)/cuda/idle_us:200/",
    "kernel/(aes128_(ctr|gcm|cbc_encrypt)|sha256|hmac_sha1)/",
    "(bulk|openssl)/(sha256|aes128_gcm)/",
    "signer/[a-z0-9]+/auto",
    "handshake/(sync_.*|.*by:callback)/servers:8",
)

# Two cores for the server leave the clients enough to keep it busy.
SERVER_OPTIONS = f"--group X25519MLKEM768 --server-cores 2 --seconds 1 --rounds {REPETITIONS}"
SERVER_RUNS = (
    "--servers nginx haproxy --keys rsa --modes daemon held",
    "--servers nginx haproxy --keys ecdsa --modes daemon",
    "--servers haproxy --keys p384 rsa4096 mldsa65 --modes daemon",
    "--servers nginx haproxy --keys rsa --modes daemon --backend multibuffer",
    "--servers apache --keys rsa --modes auto always",
    "--servers postgres --keys rsa --modes auto",
)


def environment() -> dict[str, str]:
    variables = dict(os.environ)
    if prefix := variables.get("GBP_OPENSSL35"):
        for name, folder in (("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")):
            places = [str(Path(prefix, folder).absolute()), variables.get(name)]
            variables[name] = os.pathsep.join(filter(None, places))
    return variables


def report_of(command: list[str], option: str) -> dict[str, Any]:
    """Runs a command that writes JSON to the file which `option` names.

    A row that fails stays in the report, so that it does not cost the others.
    """
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report.json")
        subprocess.run([*command, f"{option}={file}"], env=environment(), check=False)
        if not file.exists():
            sys.exit(f"there are no results from: {' '.join(command)}")
        return dict(json.loads(file.read_text(encoding="utf-8")))


def bench_command(bench: Path) -> list[str]:
    return [str(bench.absolute()), f"--benchmark_filter=^({'|'.join(ROWS)})"]


def measure_library(folder: Path) -> dict[str, Any]:
    options = [f"--benchmark_repetitions={REPETITIONS}", "--benchmark_display_aggregates_only"]
    report = report_of([*bench_command(folder / "gbp_bench"), *options], "--benchmark_out")
    described = ("date", "gpu", "cpu", "num_cpus", "openssl")
    return {
        "context": {key: report["context"][key] for key in described},
        "benchmarks": [
            row
            for row in report["benchmarks"]
            if row.get("aggregate_name") in ("median", "cv") or row.get("error_occurred")
        ],
    }


def measure_servers(folder: Path, run: str) -> list[dict[str, Any]]:
    command = [sys.executable, "-B", str(CHECKOUT / "bench/servers.py"), str(folder)]
    report = report_of([*command, *SERVER_OPTIONS.split(), *run.split()], "--json")
    for row in report["rows"]:
        row |= {"backend": report["backend"], "gains": [each["gain"] for each in row.pop("rounds")]}
    return list(report["rows"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("bin", type=Path, help="the folder of gbp_bench and the other programs")
    parser.add_argument("out", type=Path, help="the file to write")
    arguments = parser.parse_args()
    if not (arguments.bin / "gbp_bench").is_file():
        parser.error(f"there is no gbp_bench in {arguments.bin}")

    results = measure_library(arguments.bin)
    results["servers"] = []
    for run in SERVER_RUNS:
        arguments.out.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
        results["servers"] += measure_servers(arguments.bin, run)
    arguments.out.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
