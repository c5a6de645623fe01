"""A gbpd that holds keys, for the tests of `gbp key` and of the programs that use references."""

import base64
import contextlib
import hashlib
import re
import subprocess

from harness import BACKEND, GBP, OPENSSL, CommandTest, running_daemon

OPTIONS = {
    "P-256": "EC -pkeyopt group:P-256",
    "P-384": "EC -pkeyopt group:P-384",
    "P-521": "EC -pkeyopt group:P-521",
    "RSA-2048": "RSA -pkeyopt bits:2048",
    "RSA-2560": "RSA -pkeyopt bits:2560",
    "RSA-PSS": "RSA-PSS -pkeyopt bits:2048 -pkeyopt rsa_pss_keygen_md:sha384",
}


def has_mldsa():
    listing = [OPENSSL, "list", "-signature-algorithms"]
    return "ML-DSA" in subprocess.run(listing, capture_output=True, text=True, check=True).stdout


def der_in(pem):
    return base64.b64decode(re.search(r"-----\n(.*?)-----", pem, re.DOTALL)[1])


def token_in(reference):
    """It is the last member of the reference."""
    return der_in(reference.read_text())[-32:]


class KeyTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.socket = self.env["GBP_SOCKET"]
        self.keys = self.folder / "keys"
        self.env.update(GBP_BACKEND="daemon", OPENSSL_CONF="/dev/null", GBP_PRECOMPUTE="no")

    def daemon(self, *arguments, backend=BACKEND, **options):
        arguments = "--backend", backend, "--keys", self.keys, *arguments
        return running_daemon(self.socket, *arguments, **options)

    def start(self, *arguments, **options):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        return stack.enter_context(self.daemon(*arguments, **options))

    def key(self, arguments, *more, **options):
        return self.run_command(GBP, "key", *arguments.split(), *more, **options)

    def refusal(self, arguments, *more, **options):
        result = self.key(arguments, *more, succeeds=False, **options)
        self.assertEqual(result.returncode, 1, result.stderr)
        return result.stderr

    def make(self, stem, kind="P-256"):
        """Writes STEM.key and STEM.pub with unmodified OpenSSL, and returns the key's name."""
        self.openssl(f"genpkey -algorithm {OPTIONS.get(kind, kind)} -out {stem}.key")
        self.openssl(f"pkey -in {stem}.key -pubout -out {stem}.pub")
        return hashlib.sha256(der_in(self.read(f"{stem}.pub").decode())).hexdigest()

    def hold(self, stem, kind="P-256", options=""):
        """The same, and has gbpd hold it, with the reference STEM.ref."""
        name = self.make(stem, kind)
        printed = self.key(f"import {stem}.key --out {stem}.ref {options}").stdout
        self.assertEqual(printed, name + "\n")
        return name

    def listed(self):
        """Each key's columns, by its name."""
        heading, *rows = (line.split(None, 6) for line in self.key("list").stdout.splitlines())
        return {row[0]: dict(zip(heading, row, strict=True)) for row in rows}

    def sign(self, stem, *before, **options):
        """Signs with STEM.ref. If that is to succeed, STEM.pub must verify the signature."""
        command = f"dgst -sha256 -sign {stem}.ref -hex /dev/null".split()
        result = self.run_command(*before, *self.with_provider, *command, **options)
        if result.returncode == 0:
            (self.folder / "signature").write_bytes(bytes.fromhex(result.stdout.split()[-1]))
            self.openssl(f"dgst -sha256 -verify {stem}.pub -signature signature /dev/null")
        return result.stderr

    with_provider = (GBP, "run", "--", OPENSSL)

    def metric(self, series, socket=None):
        text = self.run_command(GBP, "stats", "--socket", socket or self.socket).stdout
        return int(re.search(rf"^{re.escape(series)} (\d+)$", text, re.MULTILINE)[1])
