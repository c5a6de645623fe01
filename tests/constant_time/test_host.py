"""Constant time on the host: on_host.cpp under Valgrind, built by the compiler in the argument."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPILER = sys.argv.pop()
REPORTED = 99

# The only functions that may divide. A keystore divides its public counters by its capacity,
# RSA's residue bases are public constants, and the test's own barrier divides a thread's id.
MAY_DIVIDE = (
    r"gbp::Keystore<[^(]*>::|::through_a_keystore\(|^[^(]*RnsBases<\d+> ?(>\(|::)"
    r"|^\w+ <(gbp::test::HostBlock::arrive|std::__tree_barrier<)"
)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Release(unittest.TestCase):
    level = "-O3"

    @classmethod
    def setUpClass(cls):
        cls.program = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "on_host"
        flags = ["-std=c++20", cls.level, "-DNDEBUG", f"-I{HERE.parent.parent / 'include'}"]
        # A compiler cache keeps objects, and not programs.
        launcher = filter(None, [os.environ.get("CMAKE_CXX_COMPILER_LAUNCHER")])
        cls.compiled = cls.program.with_suffix(".o")
        compiling = [*launcher, COMPILER, *flags, "-c", HERE / "on_host.cpp", "-o", cls.compiled]
        subprocess.run(compiling, check=True)
        subprocess.run([COMPILER, cls.compiled, "-o", cls.program], check=True)

    def watch(self, *arguments):
        command = ["valgrind", "--quiet", f"--error-exitcode={REPORTED}", self.program, *arguments]
        return subprocess.run(command, check=False, capture_output=True, text=True)

    def test_no_branch_or_address_depends_on_a_secret(self):
        run = self.watch()
        self.assertEqual(run.returncode, 0, run.stderr)

    def test_the_planted_leaks_are_caught(self):
        for leak, report in (("branch", "Conditional jump"), ("address", "Use of uninitialised")):
            run = self.watch(leak)
            self.assertEqual(run.returncode, REPORTED, run.stderr)
            self.assertIn(report, run.stderr)

    # Valgrind does not report a division, whose time can depend on its operands.
    def test_only_the_listed_functions_divide(self):
        listing = output_of("objdump", "--disassemble", "--reloc", "--demangle", self.compiled)
        functions = [text.partition("\n") for text in listing.split("\n\n")]
        division = r"\t[ius]?div[a-z]?\s|\t__u?(div|mod)\w+"
        dividing = [name for name, _, code in functions if re.search(division, code)]
        planted = [name for name in dividing if "LeakByDivision" in name]
        self.assertTrue(planted, "the planted division was missed")
        self.maxDiff = None
        others = [name for name in dividing if name not in planted]
        self.assertEqual([name for name in others if not re.search(MAY_DIVIDE, name)], [])


class Distribution(Release):
    level = "-O2"


if __name__ == "__main__":
    if missing := [tool for tool in (COMPILER, "valgrind", "objdump") if not shutil.which(tool)]:
        print("skipped: not installed:", *missing)
        sys.exit(77)
    unittest.main()
