"""Each public header is used by a program here, and has a place in the reference."""

import re
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HEADERS = sorted(
    path.relative_to(folder)
    for folder in (ROOT / "include", *ROOT.glob("*/*/include"))
    for pattern in ("gbp/*.*", "gbp/ops/*.*")
    for path in folder.glob(pattern)
)
SOURCES = [path for suffix in ("cpp", "hpp", "cu") for path in HERE.glob(f"*.{suffix}")]


def includes(source):
    return re.findall(r'^#include [<"](.+)[>"]', source.read_text(), re.MULTILINE)


class CoverageTest(unittest.TestCase):
    def test_the_programs_include_every_public_header_and_use_nothing_private(self):
        self.assertIn(Path("gbp/dispatcher.hpp"), HEADERS)
        used = {name for source in SOURCES for name in includes(source) if name.startswith("gbp/")}
        self.assertEqual(used, set(map(str, HEADERS)))
        for source in SOURCES:
            self.assertNotIn("detail", source.read_text(), source.name)

    def test_the_reference_has_a_heading_for_each_header_and_no_other(self):
        headings = re.findall(r"^#+ .*", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
        listed = re.findall(r"`(gbp/\S+)`", "\n".join(headings))
        self.assertCountEqual(listed, map(str, HEADERS))


if __name__ == "__main__":
    unittest.main()
