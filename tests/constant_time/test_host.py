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
        compiled = cls.program.with_suffix(".o")
        compiling = [*launcher, COMPILER, *flags, "-c", HERE / "on_host.cpp", "-o", compiled]
        subprocess.run(compiling, check=True)
        subprocess.run([COMPILER, compiled, "-o", cls.program], check=True)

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
    def test_the_cryptography_has_no_division(self):
        listing = output_of("objdump", "--disassemble", "--demangle", self.program)
        functions = {text.partition("\n")[0]: text for text in listing.split("\n\n")}
        schemes = r"curve25519|nistp256|eddsa|sha2|sha512|modular_inverse|p256::|ed25519::|LeakBy"
        schemes += r"|pkcs1|rsa::|Spread|LongNumber|fips203|keccak|sha3|hybrid"
        schemes += r"|lattice|fips204|mldsa::|fips197|fips180|hmac::"
        ours = [name for name in functions if re.search(schemes, name) and "Keystore" not in name]
        self.assertGreater(len(ours), 10)
        division = r"\t[ius]?div[a-z]?\s|<__u?(div|mod)\w+"
        dividing = [name for name in ours if re.search(division, functions[name])]
        self.assertTrue(dividing, "the planted division was missed")
        self.assertEqual([name for name in dividing if "LeakByDivision" not in name], [])


class Distribution(Release):
    level = "-O2"


if __name__ == "__main__":
    if missing := [tool for tool in (COMPILER, "valgrind", "objdump") if not shutil.which(tool)]:
        print("skipped: not installed:", *missing)
        sys.exit(77)
    unittest.main()
