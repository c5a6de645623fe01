"""Runs the program that GBP_TEST_HOST names, with the provider in its configuration."""

import os
import re
import unittest
from pathlib import Path

from harness import GBP, CommandTest

HOST = os.environ["GBP_TEST_HOST"]
PAGE = Path(__file__).resolve().parents[2] / "docs/footprint.md"
needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


def listed_calls(*rows):
    """The system calls in those rows of the manual's table."""
    section = PAGE.read_text().partition("## System calls")[2]
    lines = [line for line in section.splitlines() if line.startswith(rows)]
    assert len(lines) == len(rows)
    return set(re.findall(r"`(\w+)`", " ".join(line.split("|")[2] for line in lines)))


class HostTest(CommandTest):
    def setUp(self):
        super().setUp()
        shown = self.run_command(
            GBP, "run", "--", "printenv", "OPENSSL_CONF", OPENSSL_CONF=os.devnull
        )
        self.env.update(OPENSSL_CONF=shown.stdout.strip(), GBP_STOCK_MEMORY="1M")

    def host(self, *arguments, limits=(), **env):
        """It must exit with zero. `limits` are options of prlimit."""
        return self.run_command("prlimit", *limits, HOST, *map(str, arguments), **env)
