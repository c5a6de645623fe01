"""The code that the documents show must be code that is built, and their links must resolve."""

import re
import unittest
from collections import Counter

from pages import FENCE, README, ROOT, all_pages, blocks, prose

MANUAL = [README, *ROOT.glob("docs/*.md")]
COMPILED = [
    ROOT / "tests/commands/excerpts.cpp",
    *(
        path
        for folder in ("examples", "tests/compatibility")
        for suffix in ("cpp", "hpp", "cu")
        for path in (ROOT / folder).rglob(f"*.{suffix}")
    ),
]
CONFIGURED = [ROOT / "examples/CMakeLists.txt", *ROOT.glob("tests/adoption/*.py")]


def bare(code, comment):
    """Without comments or spacing."""
    return "".join(re.sub(rf"(^|\s){comment}.*", "", code, flags=re.MULTILINE).split())


def is_excerpt(code, source, comment, gap="\n"):
    """Its lines are there in order, with others only at a `gap`. An #include may be anywhere."""
    whole = bare(source, comment)
    include = re.compile(r"^ *#include .*", re.MULTILINE)
    position = 0
    for piece in include.sub("", code).split(gap):
        position = whole.find(bare(piece, comment), position)
        if position < 0:
            return False
        position += len(bare(piece, comment))
    return all(bare(line, comment) in whole for line in include.findall(code))


def anchors(page):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).lower()
        anchor = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


class ExcerptTest(unittest.TestCase):
    def assert_excerpts(self, pages, language, comment, candidates):
        for page in pages:
            for code, named in blocks(page, language):
                with self.subTest(page=page.name):
                    files = [path for path in candidates if not named or path == named.resolve()]
                    gap = "\n\n" if named else "\n"
                    found = any(is_excerpt(code, path.read_text(), comment, gap) for path in files)
                    self.assertTrue(found, f"not in {named or 'a file that is built'}:\n{code}")

    def test_cxx_is_from_a_compiled_file(self):
        self.assertTrue(list(blocks(README, "cpp")))
        self.assert_excerpts(MANUAL, "cpp", "//", COMPILED)

    def test_cmake_is_from_a_project_that_is_built(self):
        self.assertTrue([block for page in MANUAL for block in blocks(page, "cmake")])
        self.assert_excerpts(MANUAL, "cmake", "#", CONFIGURED)

    def test_a_changed_or_reordered_excerpt_is_noticed(self):
        source = "#include <a>\nint a;  // one\nint b;\nint c;\n"
        self.assertTrue(is_excerpt("#include <a>\n\nint a;\n\nint c;  // two\n", source, "//"))
        for code in ("int d;", "int a;\nint a;", "int b;\nint a;", "#include <b>"):
            self.assertFalse(is_excerpt(code, source, "//"), code)
        self.assertFalse(is_excerpt("int a;\nint c;", source, "//", gap="\n\n"))

    def test_the_readme_has_no_block_that_goes_unchecked(self):
        languages = {language for language, _ in FENCE.findall(README.read_text())}
        self.assertLessEqual(languages, {"cmake", "cpp", "sh", "text"})


class LinkTest(unittest.TestCase):
    def test_relative_links_and_anchors_resolve(self):
        pages = list(all_pages())
        self.assertLess(set(MANUAL), set(pages))
        for page in pages:
            for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`.*?`", "", prose(page))):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, list(anchors(target)))


if __name__ == "__main__":
    unittest.main()
