"""Runs scripts/figures.py on copies of the pages, with results that the tests make up."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts"))

CONTEXT = {
    "date": "2001-02-03T04:05:06+00:00",
    "num_cpus": 7,
    "gpu": "Synthetic Card",
    "cpu": "Synthetic(R) Processor",
    "openssl": "OpenSSL 3.5.0 3 Feb 2001",
}
MACHINE = "Synthetic Card, 7 cores of Synthetic Processor, OpenSSL 3.5.0, February 2001"


def entry(name, **fields):
    run = f"{name}/iterations:1/real_time"
    return {"run_name": run, "run_type": "iteration", "real_time": 1, "time_unit": "ms"} | fields


def rate(name, millions):
    return entry(name, items_per_second=millions * 1e6)


def median_rate(name, millions, repetitions=5):
    median = {"run_type": "aggregate", "aggregate_name": "median", "repetitions": repetitions}
    return rate(name, millions) | median


class PagesTest(unittest.TestCase):
    python = sys.executable
    options = ("--no-plots",)

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name)
        self.page = self.root / "docs/performance.md"
        self.page.parent.mkdir()
        for name in ("README.md", "docs/performance.md", "docs/load.svg"):
            shutil.copy(ROOT / name, self.root / name)

    def empty_the_tables(self):
        inside = r"(<!-- figures: [\w ]+ -->\n).*?(<!-- end of figures -->)"
        self.page.write_text(re.sub(inside, r"\1\2", self.page.read_text(), flags=re.DOTALL))

    def results(self, *entries, **context):
        path = self.root / f"synthetic{len(list(self.root.glob('*.json')))}.json"
        path.write_text(json.dumps({"context": CONTEXT | context, "benchmarks": entries}))
        return path

    def publish(self, *files, status=0):
        command = [self.python, "-B", ROOT / "scripts/figures.py", "--root", self.root]
        done = subprocess.run(
            [*command, *self.options, *files], capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        return done.stdout + done.stderr

    def table(self, name, file="docs/performance.md"):
        text = (self.root / file).read_text()
        return text.split(f"<!-- figures: {name} -->")[1].split("<!-- end of figures -->")[0]
