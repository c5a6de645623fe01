"""The provider in an OpenSSL of another major version, whose prefix GBP_TEST_OTHER names."""

import os
import sys
from pathlib import Path

from harness import GBP, CommandTest, main

OTHER = os.environ["GBP_TEST_OTHER"]


class OtherOpensslTest(CommandTest):
    def test_the_provider_refuses_to_start_and_says_why(self):
        openssl = Path(OTHER, "bin/openssl")
        version = self.run_command(openssl, "version").stdout.split()[1]
        result = self.run_command(GBP, "run", "--", openssl, "list", "-providers", succeeds=None)
        self.assertNotIn("name: gbp", result.stdout)
        self.assertRegex(
            result.stderr,
            rf"\Agbp: this gbp.so is for OpenSSL \d, and the program has {version}; build gbp",
        )
        self.assertGreaterEqual(result.returncode, 0, "a signal ended it")


if __name__ == "__main__":
    if not OTHER:
        print("skipped: GBP_OTHER_OPENSSL names the prefix of an OpenSSL of another major version")
        sys.exit(77)
    main()
