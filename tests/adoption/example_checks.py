"""Holds the examples that sign and verify against the openssl command."""

import base64
import socket

KEYS = {
    "ES256": ("EC -pkeyopt group:P-256", "-digest sha256"),
    "ES384": ("EC -pkeyopt group:P-384", "-digest sha384"),
    "EdDSA": ("ED25519", ""),
    "RS256": ("RSA", "-digest sha256"),
}


def to_der(raw):
    def element(tag, contents):
        return bytes([tag, len(contents)]) + contents

    halves = (int.from_bytes(half, "big") for half in (raw[: len(raw) // 2], raw[len(raw) // 2 :]))
    numbers = (element(2, n.to_bytes(n.bit_length() // 8 + 1, "big")) for n in halves)
    return element(0x30, b"".join(numbers))


class SigningExampleChecks:
    """For a CommandTest."""

    def check_signing_examples(self, programs):
        for name, (algorithm, _) in KEYS.items():
            self.openssl(f"genpkey -algorithm {algorithm} -out {name}")
        signed = self.run_command(programs / "key_file", "ES256", "300").stdout
        self.assertIn("300 P-256 signatures", signed)
        self.check_jws_service(programs / "jws_service")
        self.check_certificates(programs / "verify_certificates")

    def check_jws_service(self, program):
        with self.background(program, "0", *KEYS) as service:
            host, port = service.stdout.readline().split()[2].split(":")
            with socket.create_connection((host, int(port)), timeout=60) as connection:
                stream = connection.makefile("rw")

                def ask(line):
                    print(line, file=stream, flush=True)
                    return stream.readline().strip()

                for name, (_, digest) in KEYS.items():
                    token = ask(f'sign {name} {{"sub": "a b"}}')
                    signed, _, text = token.rpartition(".")
                    raw = base64.urlsafe_b64decode(text + "==")
                    (self.folder / "sig").write_bytes(to_der(raw) if name[:2] == "ES" else raw)
                    (self.folder / "in").write_text(signed)
                    self.openssl(
                        f"pkeyutl -verify -rawin {digest} -inkey {name} -in in -sigfile sig"
                    )
                    self.assertEqual(ask(f"verify {token}"), "valid")
                    self.assertIn("does not verify", ask(f"verify {signed}A.{text}"))
                self.assertIn("error", ask("verify eyJhbGciOiJub25lIn0.e30."))
                self.assertIn("error", ask("sign none {}"))

    def check_certificates(self, program):
        for backend in "auto", "openssl", "host":
            roots = self.run_command(program, "/etc/ssl/certs/ca-certificates.crt", backend).stdout
            self.assertRegex(roots, r"^[1-9]\d* valid, 0 not, 0 unchecked.* disagrees on 0")
        self.assertNotIn("checked 0:", roots)

        self.openssl("req -x509 -key ES384 -subj /CN=a -config /dev/null -outform DER -out true")
        der = self.read("true")
        (self.folder / "false").write_bytes(der[:-1] + bytes([der[-1] ^ 1]))
        self.openssl("x509 -inform DER -in false -out false.pem")
        refused = self.run_command(program, "false.pem", "host", succeeds=False).stdout
        self.assertRegex(refused, r"^0 valid, 1 not, 0 unchecked.* disagrees on 0")
