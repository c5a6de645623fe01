"""Holds the committed results against the rows that gbp_bench, GBP_TEST_BENCH, has today."""

import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts"))

import measure  # noqa: E402


def on_any_machine(names):
    """Some rows have a thread for each core."""
    return {re.sub(r"callers:\d+/jobs", "jobs", name) for name in names}


class RowsTest(unittest.TestCase):
    @unittest.skipUnless(os.environ.get("GBP_OPENSSL35"), "no OpenSSL 3.5")
    def test_measuring_again_would_run_the_same_rows(self):
        command = [*measure.bench_command(Path(os.environ["GBP_TEST_BENCH"])), "--list_card_rows"]
        listed = subprocess.check_output(command, env=measure.environment(), text=True).split()
        committed = json.loads((ROOT / "bench/results.json").read_text())["benchmarks"]
        self.assertEqual(
            on_any_machine(listed), on_any_machine(row["run_name"] for row in committed)
        )


if __name__ == "__main__":
    unittest.main()
