#!/usr/bin/env python3
"""Counts what CTest's JUnit reports say was skipped, by reason.

That includes the cases that a Python test skipped while its others passed. A test in a later report
takes the place of the same test in an earlier one.
"""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

Skip = tuple[str, str]  # a test's name, and the reason


def skips_in(reports: list[Path]) -> list[Skip]:
    reasons: dict[str, list[str]] = {}
    for report in reports:
        for test in ElementTree.parse(report).iter("testcase"):
            output = test.findtext("system-out", "")
            said = re.findall(
                r"(?:^skipped: |(?:^|\.\.\. )skipped (?=['\"]))(.+)", output, re.MULTILINE
            )
            if not said and test.get("status") not in ("run", "fail"):
                said = ["no reason given"]
            reasons[test.get("name", "")] = [reason.strip("'\" ") for reason in said]
    return [(name, reason) for name, said in reasons.items() for reason in said]


def unexpected(skips: list[Skip], expected: Path) -> list[Skip]:
    lines = [line for line in expected.read_text().splitlines() if line and line[0] != "#"]
    rules = [line.split(maxsplit=1) for line in lines]
    return [
        (name, reason)
        for name, reason in skips
        if not any(re.search(tests, name) and re.search(why, reason) for tests, why in rules)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument(
        "--expected",
        type=Path,
        help="fail on a skip that no line of this file matches, by a pattern for the test's name "
        "and one for the reason",
    )
    parser.add_argument(
        "--pattern",
        action="store_true",
        help="print only a pattern for `ctest -R` that selects the tests with such skips",
    )
    options = parser.parse_args()
    skips = skips_in(options.reports)
    strays = unexpected(skips, options.expected) if options.expected else []

    if options.pattern:
        print("^(" + "|".join(sorted({name.replace(".", "[.]") for name, _ in strays})) + ")$")
        return 0
    print(f"{len(skips)} skipped")
    for reason, count in Counter(reason for _, reason in skips).most_common():
        print(f"{count:5}  {reason}")
    for name, reason in strays:
        print(f"{name} was not expected to be skipped: {reason}")
    return 1 if strays else 0


if __name__ == "__main__":
    sys.exit(main())
