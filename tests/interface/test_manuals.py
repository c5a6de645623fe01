"""The manual pages are well formed, and have just the options that --help lists."""

import re
import shutil
import sys
import unittest

from harness import GBP, GBPD, CommandTest
from reference import ROOT

GBP_PAGE, GBPD_PAGE = ROOT / "apps/gbp/gbp.1", ROOT / "apps/gbpd/gbpd.8"
GATEWAY_PAGE = ROOT / "apps/remote/gbp-gateway.8"


def options_in(text, lines):
    """Those on the lines that begin in that way."""
    chosen = re.findall(rf"^\.(?:{lines}) .*", text, re.MULTILINE)
    return {"-" + name for name in re.findall(r"\bFl ([\w-]+)", "\n".join(chosen))}


def parts_of(page, macro):
    """The text under each heading, up to the next of either rank."""
    pattern = rf"^\.{macro} (.*?)\n(.*?)(?=^\.S[hs] |\Z)"
    return dict(re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL))


class ManualTest(CommandTest):
    def help_of(self, *command):
        return self.run_command(*command, "--help").stdout

    def offered_by(self, *command):
        lines = re.findall(r"^  (-\S+)", self.help_of(*command), re.MULTILINE)
        return {name for line in lines for name in line.split(",")}

    def test_gbp(self):
        sections, subsections = parts_of(GBP_PAGE, "Sh"), parts_of(GBP_PAGE, "Ss")
        common = options_in(sections["DESCRIPTION"], "It")
        self.assertEqual(self.offered_by(GBP), common)
        names = re.findall(r"^  (\w+) ", self.help_of(GBP).split("Subcommands:")[1], re.MULTILINE)
        self.assertEqual(list(subsections), [f"gbp {name}" for name in names])
        names.remove("key")
        actions = re.findall(
            r"^  (\w+) ", self.help_of(GBP, "key").split("Subcommands:")[1], re.MULTILINE
        )
        self.assertEqual(
            set(re.findall(r"^\.It Cm (\w+)", subsections["gbp key"], re.MULTILINE)), set(actions)
        )
        offered = {
            name
            for action in actions
            for name in re.findall(r"--[\w-]+", self.help_of(GBP, "key", action))
        }
        self.assertEqual(offered - common, options_in(subsections["gbp key"], "It"))
        for name in names:
            own = options_in(subsections[f"gbp {name}"], "It")
            self.assertEqual(self.offered_by(GBP, name), common | own)
            forms = [
                form for form in sections["SYNOPSIS"].split(".Nm\n") if f".Cm {name}\n" in form
            ]
            self.assertEqual(options_in("".join(forms), "Op|Fl") - {"--"}, own)

    def test_the_daemons(self):
        for program, page in (GBPD, GBPD_PAGE), (GBP + "-gateway", GATEWAY_PAGE):
            if shutil.which(program):
                sections, offered = parts_of(page, "Sh"), self.offered_by(program)
                self.assertEqual(options_in(sections["DESCRIPTION"], "It"), offered)
                self.assertEqual(options_in(sections["SYNOPSIS"], "Op|Fl"), offered)

    def test_no_formatter_warns(self):
        formatters = ["mandoc", "-Tlint", "-Wwarning"], ["groff", "-mdoc", "-Tutf8", "-ww", "-z"]
        present = [formatter for formatter in formatters if shutil.which(formatter[0])]
        if not present:
            self.skipTest("needs mandoc or groff")
        for formatter in present:
            for page in GBP_PAGE, GBPD_PAGE, GATEWAY_PAGE:
                result = self.run_command(*formatter, page)
                self.assertEqual(result.stdout + result.stderr, "")


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    sys.exit(1 if not outcome.wasSuccessful() else 77 if outcome.skipped else 0)
