"""Runs scripts/figures.py on copies of the pages, with the committed results or altered ones."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = "README.md", "docs/performance.md", "docs/remote.md"


class TablesTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        (self.root / "docs").mkdir()
        for page in PAGES:
            shutil.copy(ROOT / page, self.root / page)
        self.results = json.loads((ROOT / "bench/results.json").read_text())

    def pages(self):
        return [(self.root / page).read_text(encoding="utf-8") for page in PAGES]

    def publish(self, text=None, status=0):
        file = self.root / "results.json"
        file.write_text(json.dumps(self.results) if text is None else text, encoding="utf-8")
        command = [sys.executable, "-B", ROOT / "scripts/figures.py", file, "--root", self.root]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, status, run.stderr)
        return run.stderr

    def assert_refused(self, why, text=None):
        before = self.pages()
        self.assertIn(why, self.publish(text, status=2))
        self.assertEqual(self.pages(), before)

    def median(self, start):
        rows = (row for row in self.results["benchmarks"] if row["aggregate_name"] == "median")
        return next(row for row in rows if row["run_name"].startswith(start))

    def test_the_pages_show_the_committed_results(self):
        before = self.pages()
        self.publish()
        self.assertEqual(self.pages(), before)

    def test_a_figure_reaches_each_table_that_has_it(self):
        self.median("bulk/x25519_derive/")["items_per_second"] = 987_400_000
        self.median("remote/p256_sign/")["items_per_second"] = 8e6
        for row in self.results["servers"]:
            row["per_core"] = 1000
        self.publish()
        readme, performance, remote = self.pages()
        for page in readme, performance:
            self.assertRegex(page, r"\| X25519 derivation .*\| 987 \|")
        self.assertIn("| 8,000,000 | 1,000 | 500 | 7.2 Gbit/s | 4.8 Gbit/s |", remote)

    def test_a_row_that_is_not_a_median_of_five_changes_no_page(self):
        self.median("bulk/x25519_derive/")["items_per_second"] = 1
        self.median("remote/lone_rsa2048/")["repetitions"] = 4
        self.assert_refused("no median of 5 for remote/lone_rsa2048")

    def test_a_server_with_too_few_rounds_or_without_gbp_is_refused(self):
        row = self.results["servers"][1]
        row["doubt"] = "gbp is not in use"
        self.assert_refused("is void: gbp is not in use")
        row["gains"].pop()
        self.assert_refused("no median of 5 for nginx rsa daemon")

    def test_a_failed_row_or_a_run_with_no_card_is_refused(self):
        self.median("kernel/sha256/").update(error_occurred=True, error_message="wrong output")
        self.assert_refused("failed: wrong output")
        self.results["context"]["gpu"] = "no card"
        self.assert_refused("no card")

    def test_another_kind_of_file_is_named(self):
        self.assert_refused("is not JSON, or is cut short", json.dumps(self.results)[:-9])
        for text in "[]", '{"context": {}, "benchmarks": []}':
            self.assert_refused("was not written by scripts/measure.py", text)

    def test_a_damaged_mark_loses_no_text(self):
        page = self.root / "README.md"
        whole = page.read_text(encoding="utf-8")
        page.write_text(whole.replace("<!-- end of figures -->", "", 1), encoding="utf-8")
        self.assert_refused("a table lacks its line")
        page.write_text(whole.replace("figures: gains", "figures: gain"), encoding="utf-8")
        self.assert_refused("there is no table `gain`")


if __name__ == "__main__":
    unittest.main()
