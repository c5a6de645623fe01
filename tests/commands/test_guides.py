"""Runs the commands under each guide's "Try it", as a reader would type them."""

import os
import re
import shutil
import socket
import unittest
from pathlib import Path

from harness import GBP, CommandTest, main
from pages import FENCE, ROOT


def trial_in(page):
    """The section's commands, with a free port in place of the one that they name."""
    text = (ROOT / "docs" / page).read_text()
    section = re.search(r"^## Try it.*?(?=^## )", text, re.MULTILINE | re.DOTALL)[0]
    script = "".join(code for language, code in FENCE.findall(section) if language == "sh")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return re.sub(r":(4433|7443)\b", f":{listener.getsockname()[1]}", script)


class TrialTest(CommandTest):
    def follow(self, page):
        self.env["PATH"] = os.path.dirname(GBP) + os.pathsep + self.env["PATH"]
        del self.env["GBP_BACKEND"]
        # A busy test machine may take longer than the guide's pause to start a server.
        script = trial_in(page).replace("sleep 1\n", "sleep 3\n")
        clean_up = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"
        return self.run_command("bash", "-e", "-c", clean_up + script).stdout

    def test_the_provider(self):
        table = self.follow("provider.md")
        for row in r"_keygen +0 +1 +0 ", r"_(derive|ecdh) +1 +0 +0 ", r"p256_sign +1 +0 +0 ":
            self.assertRegex(table, row)

    def test_the_daemon(self):
        self.assertRegex(self.follow("daemon.md"), r'op="x25519_keygen"\} [1-9]\d+\n')

    def test_held_keys(self):
        self.assertRegex(self.follow("held-keys.md"), r"RSA-2048 +active +1 ")
        self.openssl("verify -check_ss_sig -CAfile site.crt site.crt")

    @unittest.skipUnless(shutil.which(Path(GBP).with_name("gbp-gateway")), "built without gRPC")
    def test_remote_signing(self):
        self.follow("remote.md")
        self.openssl("verify -check_ss_sig -CAfile site.crt site.crt")


if __name__ == "__main__":
    main()
