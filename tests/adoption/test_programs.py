"""Python's ssl module and curl, unchanged, under `gbp run`."""

import contextlib
import re
import shutil
import ssl
import sys
from pathlib import Path

from harness import GBP, STRICT, CommandTest, main

PYTHON = (sys.executable, Path(__file__).with_name("python_peer.py"))
WITH_GBP = (GBP, "run", "--")


class ProgramsTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.env |= STRICT
        self.openssl(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
            " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
        )
        # OpenSSL's own choice of groups, which the machine's configuration may narrow.
        (self.folder / "empty.cnf").touch()
        self.env["OPENSSL_CONF"] = str(self.folder / "empty.cnf")

    def require_gbps_openssl(self, version):
        listing = self.run_command(GBP, "doctor", succeeds=None).stdout
        major = re.search(r"OpenSSL (\d+)\.", listing)[1]
        if not re.search(rf"OpenSSL[ /]{major}\.", version):
            self.skipTest(f"the program does not use OpenSSL {major}")

    @contextlib.contextmanager
    def server(self, *launcher):
        with self.background(*launcher, *PYTHON, "serve") as process:
            self.url = process.stdout.readline().strip()
            self.assertRegex(self.url, "^https://127.0.0.1:")
            yield process

    def assert_served(self, process, signature):
        """OpenSSL's version decides between X25519 and its hybrid."""
        used = self.used(process.pid)
        self.assertLessEqual({path for _, path in used}, {"backend", "stock"})
        operations = {operation for operation, _ in used}
        self.assertIn(signature, operations)
        self.assertTrue(operations & {"x25519_derive", "x25519mlkem768_encaps"}, operations)

    def test_python_as_a_client(self):
        self.require_gbps_openssl(ssl.OPENSSL_VERSION)
        with self.server(), self.background(*WITH_GBP, *PYTHON, "fetch", self.url) as client:
            self.assertEqual(client.stdout.readline(), "hello\n")
            self.assert_served(client, "p256_verify")

    def test_python_as_a_server(self):
        self.require_gbps_openssl(ssl.OPENSSL_VERSION)
        with self.server(*WITH_GBP) as server:
            self.assertEqual(self.run_command(*PYTHON, "fetch", self.url).stdout, "hello\n")
            self.assert_served(server, "p256_sign")

    def test_curl(self):
        if not shutil.which("curl"):
            self.skipTest("no curl")
        self.require_gbps_openssl(self.run_command("curl", "--version").stdout)
        curl = ("curl", "-q", "-sS", "--no-buffer", "--noproxy", "*", "--cacert", "cert.pem")
        # Counters vanish with their process, so it then waits for its standard input.
        with (
            self.server(),
            self.background(*WITH_GBP, *curl, self.url, "file:///dev/stdin") as client,
        ):
            self.assertEqual(client.stdout.readline(), "hello\n")
            self.assert_served(client, "p256_verify")


if __name__ == "__main__":
    main()
