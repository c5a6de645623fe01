"""What systemd makes of the system calls that the manual lists, and of the daemon's unit."""

import configparser
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from hosts import listed_calls

UNIT = Path(__file__).resolve().parents[2] / "deploy/gbpd.service.in"


def members(group):
    command = ["systemd-analyze", "syscall-filter", group]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    names = re.findall(r"^ +([@\w-]+)$", text, re.MULTILINE)
    return set().union(*(members(name) if name[0] == "@" else {name} for name in names))


class SystemdTest(unittest.TestCase):
    @unittest.skipUnless(shutil.which("systemd-analyze"), "needs systemd-analyze")
    def test_the_listed_calls_are_those_of_an_ordinary_service(self):
        allowed = members("@system-service") - members("@privileged") - members("@resources")
        listed = listed_calls("| Always", "| Without `gbpd`", "| With `gbpd`", "| NVIDIA's driver")
        self.assertEqual(listed - allowed, set())

    def test_the_daemon_is_restarted_however_it_ends_and_however_often(self):
        unit = configparser.ConfigParser(strict=False, interpolation=None)
        unit.read(UNIT)
        self.assertEqual(unit["Service"]["Restart"], "always")
        self.assertEqual(unit["Unit"]["StartLimitIntervalSec"], "0")


if __name__ == "__main__":
    unittest.main()
