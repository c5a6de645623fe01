"""The pictures that scripts/figures.py draws. They need matplotlib, here or with the linters."""

import subprocess
import sys
import unittest
from xml.etree import ElementTree

from pages import MACHINE, ROOT, PagesTest, entry


def has_matplotlib(python):
    command = [python, "-c", "import matplotlib"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def open_rows():
    for name in ("x25519_derive", "rsa2048_private"):
        for percent in (10, 30, 60, 80, 120, 200, 400, 800):
            counters = {
                f"{server}_{what}": percent / 100
                for server in ("stock", "gbp")
                for what in ("rate", "p50_ms", "p99_ms")
            }
            yield entry(f"open/{name}/cuda/percent:{percent}", offered=percent, **counters)


class PlotsTest(PagesTest):
    options = ()

    def words_in(self, name):
        path = self.root / "docs" / name
        self.assertLess(path.stat().st_size, 40_000)
        return " ".join(ElementTree.parse(path).getroot().itertext())

    def test_both_are_drawn_small_and_the_same_each_time(self):
        file = self.results(*open_rows())
        self.publish(file)
        self.assertIn("rsa2048_private: p99, ms", self.words_in("load.svg"))
        self.assertIn(MACHINE, self.words_in("load.svg"))
        self.assertIn("mldsa65_verify", self.words_in("rates.svg"))
        self.assertIn("| `x25519_derive` | 8.00 |", self.table("open loop"))
        self.assertNotIn("wrote", self.publish(file))

    def test_the_load_is_not_drawn_from_some_of_its_rows(self):
        said = self.publish(self.results(*list(open_rows())[1:]))
        self.assertIn("load.svg: it needs all the `open` rows", said)
        self.assertEqual(
            (self.root / "docs/load.svg").read_text(), (ROOT / "docs/load.svg").read_text()
        )


if __name__ == "__main__":
    pythons = [sys.executable, *ROOT.glob("build/lint-tools/bin/python")]
    PlotsTest.python = next(filter(has_matplotlib, pythons), None)
    if PlotsTest.python is None:
        print("skipped: no matplotlib")
        sys.exit(77)
    unittest.main()
