"""Holds the rows and counters that the scripts expect against gbp_bench, GBP_TEST_BENCH."""

import json
import os
import re
import subprocess
import sys
import unittest

from pages import ROOT, PagesTest

# isort: split
from publishing.catalogue import SOURCES
from publishing.parts import PARTS, rows_of

BENCH = os.environ["GBP_TEST_BENCH"]
NO_CARD = os.environ | {"CUDA_VISIBLE_DEVICES": ""}

# A cheap row of each kind that has counters of its own.
SAMPLE = (
    "(bulk|latency|lone)/x25519mlkem768_encaps/host",
    "(bulk|openssl)/sha256",
    "handshake/x25519_p256/host/by:callback",
    "parity/(x25519_derive/host/jobs:0|command/dgst)",
    "open/x25519_derive/host/percent:120",
    "daemon/x25519_derive/host/lone",
    "scale/keys/ed25519_sign/host/times:1/",
)


def measure(*arguments):
    command = [sys.executable, "-B", ROOT / "scripts/measure.py", "--bench", BENCH, *arguments]
    return subprocess.run(command, env=NO_CARD, capture_output=True, text=True, check=False)


def is_built(row):
    """Or is offered by the OpenSSL at hand."""
    if re.match("(kernel|tensor)/|grid/.*/card", row):
        return os.environ["GBP_TEST_HAS_CUDA"] == "1"
    if "multibuffer" in row:
        return os.environ["GBP_TEST_HAS_MULTIBUFFER"] == "1"
    if re.match("(evp|openssl1?|parity|handshake)/.*(mlkem|mldsa)", row):
        return bool(os.environ.get("GBP_OPENSSL35"))
    return True


class RowsTest(PagesTest):
    def test_a_card_has_each_row_of_each_part(self):
        for part in PARTS:
            listed = measure("--list", part.name)
            self.assertEqual(listed.returncode, 0, listed.stderr)
            for row in filter(is_built, rows_of(part)):
                names = [name for name in listed.stdout.split() if re.fullmatch(row, name)]
                self.assertEqual(len(names), 1, f"{part.name}: {row}")

    def test_the_program_names_each_counter(self):
        code = "".join(path.read_text() for path in ROOT.glob("bench/*pp"))
        made_of_parts = {"ms", "bytes_per_second", "gbp_p99_ms"}  # the real results have these
        for counter in {source.counter for source in SOURCES} - made_of_parts:
            self.assertTrue(f'"{counter}"' in code, counter)

    def test_a_part_does_not_start_without_its_card(self):
        refused = measure("--out", self.root, "main-library")
        self.assertEqual(refused.returncode, 2)
        self.assertIn("main-library needs a card", refused.stderr)
        self.assertEqual(list(self.root.glob("*.json")), [])

    def test_real_results(self):
        file = self.root / "host.json"
        command = [BENCH, f"--benchmark_filter=^({'|'.join(SAMPLE)})", f"--benchmark_out={file}"]
        subprocess.run(command, env=NO_CARD, check=True)
        self.empty_the_tables()
        self.assertIn("need a card", self.publish(file, status=1))
        self.assertRegex(self.table("scale"), r"keys, usual \| 1,000( \| [\d,.]+){3} \| \|")
        self.assertIn("No card, ", self.table("scale"))
        self.assertNotIn("No card", self.table("rates"))

        # The same under a card's names.
        text = file.read_text().replace("/host/", "/cuda/").replace("servers:1", "servers:8")
        rows = [row for row in json.loads(text)["benchmarks"] if "scale/" not in row["name"]]
        self.publish(self.results(*rows))
        for table, label, count in (
            ("rates", r"`x25519mlkem768_encaps` \|", 1),
            ("latency", "`x25519mlkem768_encaps`", 3),
            ("symmetric", r"`sha256` \|", 2),
            ("handshakes", "by callback", 4),
            ("parity", "`x25519_derive`", 1),
            ("overhead", "-sha256`", 3),
            ("daemon", r"`x25519_derive` \|", 2),
        ):
            self.assertRegex(self.table(table), rf"{label}( \| [\d,.]+){{{count}}} \|")
        (loaded,) = (row for row in rows if row["name"].startswith("open/"))
        panels = {f"{who}_{what}" for who in ("stock", "gbp") for what in ("p50_ms", "p99_ms")}
        self.assertLessEqual(panels | {"stock_rate", "gbp_rate", "offered"}, set(loaded))


if __name__ == "__main__":
    unittest.main()
