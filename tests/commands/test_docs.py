"""The code that docs/extending.md shows must be that of the examples, which are compiled."""

import re
import unittest
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/extending.md"


class ExcerptTest(unittest.TestCase):
    def test_each_excerpt_is_in_the_file_that_it_follows(self):
        text = PAGE.read_text()
        excerpts = re.findall(r"\]\(([^)]+)\):\s+```cpp\n(.*?)```", text, re.DOTALL)
        self.assertEqual(len(excerpts), text.count("```cpp"))
        for path, code in excerpts:
            source = " ".join((PAGE.parent / path).read_text().split())
            self.assertIn(" ".join(code.split()), source, path)


if __name__ == "__main__":
    unittest.main()
