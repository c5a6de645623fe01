"""A skip hides no failure, and no test passes by not running.

GBP_TEST_SAMPLE names the program that is built from sample_test.cpp.
"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77


def run(*command, **env):
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, check=False
    )


class ProgramTest(unittest.TestCase):
    def status(self, *arguments, **env):
        return run(os.environ["GBP_TEST_SAMPLE"], *arguments, **env).returncode

    def test_a_skip_after_a_failure_is_a_failure(self):
        self.assertEqual(self.status("--test-case=passes,skips"), SKIPPED)
        self.assertEqual(self.status("--test-case=fails,skips"), 1)
        self.assertEqual(self.status("--test-case=throws,skips"), 1)

    def test_a_filter_that_matches_nothing_fails(self):
        self.assertEqual(self.status("--test-suite=sam*"), 0)
        for nothing in "suite=none", "suite=sample,none", "case=passes,none", "case-exclude=*":
            self.assertEqual(self.status(f"--test-{nothing}"), 1, nothing)

    def test_a_test_for_another_openssl_does_not_pass_on_this_one(self):
        self.assertEqual(self.status("--test-case=passes", GBP_TEST_OPENSSL_VERSION="2."), SKIPPED)


class ReportTest(unittest.TestCase):
    """Each report is a list of CTest's results: a name, a status and what the test printed."""

    def check(self, *reports):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "expected").write_text("# why\n\\.cuda$  no card\n")
        for number, results in enumerate(reports):
            cases = (
                f'<testcase name="{name}" status="{status}">'
                f"<system-out>{out}</system-out></testcase>"
                for name, status, out in results
            )
            (folder / f"{number}.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
        script = (sys.executable, ROOT / "scripts/skips.py", "--expected", folder / "expected")
        return run(*script, *sorted(folder.glob("*.xml")))

    def test_an_expected_skip_is_counted(self):
        result = self.check([("a.cuda", "notrun", "skipped: no card"), ("b", "run", "fine")])
        self.assertEqual(result.returncode, 0)
        self.assertRegex(result.stdout, "1 +no card")

    def test_any_other_fails_and_is_named(self):
        for status, output in (
            ("notrun", "skipped: no card"),
            ("notrun", ""),
            ("run", "test_one (Some.test_one) ... skipped 'no curl'"),
        ):
            result = self.check([("a.host", status, output)])
            self.assertEqual(result.returncode, 1, output)
            self.assertIn("a.host", result.stdout)
        self.assertEqual(self.check([("a.cuda", "notrun", "skipped: no vectors")]).returncode, 1)

    def test_a_later_run_takes_the_place_of_an_earlier_one(self):
        earlier = [("a", "notrun", "skipped: no nginx")]
        self.assertEqual(self.check(earlier, [("a", "run", "")]).returncode, 0)


if __name__ == "__main__":
    unittest.main()
