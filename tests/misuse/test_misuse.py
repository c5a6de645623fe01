"""A type that misses a concept gets a short error that says what it lacks."""

import functools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

EXPECTED = {
    "DEPENDENCY": "an Operation needs the types Request and Response",
    "RECORDS": "a Kernel needs the types In and Out",
    "RUN": "a Kernel needs `static gbp::Status run",
    "PARTS": "but not the last",
    "STRATEGY": "Kernel::In must be gbp::Draw",
    "RESPONSE": "Response must be Kernel::Out",
    "BACKEND": "a Backend needs",
    "LONG": "needs `long_arena_bytes`",
    "PACK": "it would never be called",
    "UNPACK": "it would never be called",
    "FINISH": "it would never be called",
    "CHECK": "a SelfTest needs",
    "BAD_ITEM": "a SelfTest needs",
    "RUN_BY_VALUE": "must take its output as `Out&`",
    "RUN_BY_DEDUCED_VALUE": "must take its output as `Out&`",
    "PACK_BY_VALUE": "what they write is lost",
    "UNPACK_BY_VALUE": "what they write is lost",
    "TEST_BY_VALUE": "what they write is lost",
    "BAD_ITEM_BY_VALUE": "what they write is lost",
    "TAGS": "deleted",
    "DEVICE": "device spans need a dispatcher on one card",
}

OMITTED_FACTS = [
    "WIRE",
    "ID",
    "LAYOUT",
    "FAMILY",
    "COST",
    "TUNING",
    "STOCK",
    "RANDOMNESS",
    "SECRETS",
]
EXPECTED_OF_FACTS = {
    "SAME_ID": "two operations have one wire id",
    "NO_FACTS": "facts.* member|member .*facts",
    **{f"NO_{fact}": "EveryFactIsRequired|= required" for fact in OMITTED_FACTS},
}


def compiler(*arguments):
    includes = [f"-I{ROOT / folder}" for folder in ("include", "backends/host/include")]
    includes += [f"-idirafter{os.environ.get('GBP_TEST_BOOST', '/usr/include')}"]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", *includes, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@functools.cache
def precompiled_headers(source):
    """A folder with the source's headers, whose parsing would take most of each case's time."""
    folder = tempfile.TemporaryDirectory()
    headers = Path(folder.name, "headers.hpp")
    lines = (HERE / source).read_text().splitlines(keepends=True)
    headers.write_text("".join(line for line in lines if line.startswith("#include")))
    result = compiler("-x", "c++-header", headers, "-o", f"{headers}.gch")
    assert result.returncode == 0, result.stderr
    return folder


def compile_with(*flags, source="misuse.cpp"):
    headers = Path(precompiled_headers(source).name, "headers.hpp")
    return compiler("-fsyntax-only", "-include", headers, *flags, HERE / source)


class MisuseTest(unittest.TestCase):
    def test_the_correct_program_compiles(self):
        result = compile_with()
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_first_error_is_a_sentence(self):
        for case, sentence in EXPECTED.items():
            with self.subTest(case):
                lines = compile_with(f"-DGBP_MISUSE_{case}").stderr.splitlines()
                self.assertIn(sentence, next(line for line in lines if "error" in line))
                self.assertLess(len(lines), 50, "\n".join(lines))

    def test_a_served_operation_needs_every_fact_and_its_own_id(self):
        result = compile_with(source="facts.cpp")
        self.assertEqual(result.returncode, 0, result.stderr)
        for case, pattern in EXPECTED_OF_FACTS.items():
            with self.subTest(case):
                result = compile_with(f"-DGBP_MISUSE_{case}", source="facts.cpp")
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr, pattern)


if __name__ == "__main__":
    unittest.main()
