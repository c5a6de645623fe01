"""Each public header has a program here, and a place in the reference."""

import re
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HEADERS = sorted(
    path.relative_to(folder)
    for folder in (ROOT / "include", *ROOT.glob("backends/*/include"))
    for pattern in ("gbp/*.*", "gbp/ops/*.*")
    for path in folder.glob(pattern)
)
SOURCES = [path for suffix in ("cpp", "hpp", "cu") for path in HERE.glob(f"*.{suffix}")]


def includes(source):
    return re.findall(r'^#include [<"](.+)[>"]', source.read_text(), re.MULTILINE)


class CoverageTest(unittest.TestCase):
    def test_each_header_is_the_first_that_its_program_includes(self):
        self.assertIn(Path("gbp/dispatcher.hpp"), HEADERS)
        for header in HEADERS:
            with self.subTest(str(header)):
                program = HERE / ("_".join(header.with_suffix("").parts[1:]) + ".cpp")
                self.assertIn("int main(", program.read_text())
                first = program.with_suffix(".cu") if header.suffix == ".cuh" else program
                self.assertEqual(includes(first)[0], str(header))

    def test_the_programs_use_nothing_private(self):
        for source in SOURCES:
            with self.subTest(source.name):
                used = {Path(name) for name in includes(source) if name.startswith("gbp/")}
                self.assertLessEqual(used, set(HEADERS))
                self.assertNotIn("detail", source.read_text())

    def test_the_reference_has_a_heading_for_each_header_and_no_other(self):
        headings = re.findall(r"^#+ .*", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
        listed = re.findall(r"`(gbp/\S+)`", "\n".join(headings))
        self.assertCountEqual(listed, map(str, HEADERS))


if __name__ == "__main__":
    unittest.main()
