"""OpenSSL's commands work with a reference where they would with its key."""

import os

from harness import OPENSSL, TlsTest, main
from held_keys import KeyTest, has_mldsa

CLASSICAL = ["P-256", "P-384", "P-521", "RSA-2048", "RSA-2560", "RSA-PSS", "ED25519"]
KINDS = CLASSICAL + (["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"] if OPENSSL and has_mldsa() else [])

AUTHORITY = """
[ca]
default_ca = own
[own]
database = index
new_certs_dir = .
rand_serial = yes
unique_subject = no
policy = any
default_md = default
default_days = 1
default_crl_days = 1
[any]
commonName = supplied
"""


class ProgramTest(KeyTest, TlsTest):
    def setUp(self):
        super().setUp()
        self.gbpd = self.start()
        (self.folder / "message").write_text("hello")

    def test_requests_certificates_and_both_sides_of_tls(self):
        (self.folder / "ca.cnf").write_text(AUTHORITY)
        (self.folder / "index").touch()
        for kind in KINDS:
            with self.subTest(kind):
                name = self.hold(kind, kind)
                self.with_gbp(f"req -x509 -key {kind}.ref -subj /CN=a -out cert.pem")
                self.openssl("verify -check_ss_sig -CAfile cert.pem cert.pem")
                self.with_gbp(f"req -new -key {kind}.ref -subj /CN=b -out request")
                checked = self.openssl("req -in request -verify -noout")
                self.assertIn("OK", checked.stdout + checked.stderr)
                authority = f"ca -config ca.cnf -batch -keyfile {kind}.ref -cert cert.pem"
                self.with_gbp(f"{authority} -in request -out issued")
                self.with_gbp(f"{authority} -gencrl -out crl")
                self.assertIn("OK", self.openssl("crl -in crl -CAfile cert.pem -noout").stderr)
                self.assertEqual(self.listed()[name]["signatures"], "4")

                (self.folder / "key.pem").write_bytes(self.read(f"{kind}.ref"))
                versions = ["-tls1_3"] if "ML-DSA" in kind else ["-tls1_3", "-tls1_2"]
                checks = "-CAfile cert.pem -verify_return_error"
                own = f"{checks} -key key.pem -cert cert.pem"
                with self.server(self.with_provider, f"-Verify 1 {checks}"):
                    for version in versions:
                        with self.client(self.with_provider, f"{version} {own}"):
                            self.assertIn("Verification: OK", self.report)
                pausing = f"s_server -async -www -accept 127.0.0.1:0 {own}".split()
                with self.background(*self.with_provider, *pausing) as server:
                    address = next(line for line in server.stdout if "ACCEPT" in line).split()[1]
                    for version in versions:
                        visit = f"s_client -quiet -connect {address} {version} {checks}"
                        self.assertIn("200", self.openssl(visit, stdin="GET / HTTP/1.0\n\n").stdout)
                self.assertEqual(int(self.listed()[name]["signatures"]), 4 + 3 * len(versions))

    def test_every_hash_and_padding(self):
        self.hold("rsa", "RSA-2048")
        self.hold("ec")
        for digest in "sha1", "sha224", "sha384", "sha512", "sha512-256", "sha3-256":
            self.with_gbp(f"dgst -{digest} -sign rsa.ref -out made message")
            self.openssl(f"dgst -{digest} -sign rsa.key -out expected message")
            self.assertEqual(self.read("made"), self.read("expected"))
            self.with_gbp(f"dgst -{digest} -sign ec.ref -out made message")
            self.openssl(f"dgst -{digest} -verify ec.pub -signature made message")
        for salt, size in ("digest", 32), ("max", 222), (0, 0), (7, 7):
            pss = "dgst -sha256 -sigopt rsa_padding_mode:pss -sigopt rsa_mgf1_md:sha512 -sigopt"
            self.with_gbp(f"{pss} rsa_pss_saltlen:{salt} -sign rsa.ref -out made message")
            self.openssl(f"{pss} rsa_pss_saltlen:{size} -verify rsa.pub -signature made message")
        self.with_gbp(f"{pss} rsa_pss_saltlen:223 -sign rsa.ref message", succeeds=False)

    def test_whole_messages_of_any_length_up_to_the_limit(self):
        for kind in set(KINDS) & {"ED25519", "ML-DSA-65"}:
            self.hold(kind, kind)
            context = "" if kind == "ED25519" else "-pkeyopt context-string:here"
            for size in 1, 4097, 32764 - 76, 100_000, 16 << 20:
                (self.folder / "message").write_bytes(os.urandom(size))
                both = f"pkeyutl -rawin -in message {context}"
                self.with_gbp(f"{both} -sign -inkey {kind}.ref -out made")
                self.openssl(f"{both} -verify -pubin -inkey {kind}.pub -sigfile made")
        (self.folder / "message").write_bytes(bytes((16 << 20) + 1))
        refused = self.with_gbp(
            "pkeyutl -rawin -in message -sign -inkey ED25519.ref", succeeds=False
        )
        self.assertIn("16 MiB", refused.stderr)

    def test_nothing_decrypts_derives_or_signs_a_raw_block(self):
        name = self.hold("rsa", "RSA-2048")
        self.hold("ec")
        self.openssl("pkeyutl -encrypt -pubin -inkey rsa.pub -in message -out block")
        self.with_gbp("pkeyutl -decrypt -inkey rsa.ref -in block", succeeds=False)
        self.with_gbp("pkeyutl -derive -inkey ec.ref -peerkey ec.pub", succeeds=False)
        for arguments in "-in message", "-in block -pkeyopt rsa_padding_mode:none":
            refused = self.with_gbp(f"pkeyutl -sign -inkey rsa.ref {arguments}", succeeds=False)
            self.assertRegex(refused.stderr, "gbpd holds signs only|too long")
        self.assertEqual(self.listed()[name]["signatures"], "0")

    def test_a_reference_loads_and_is_copied_without_the_daemon(self):
        names = {kind: self.hold(kind, kind) for kind in KINDS}
        self.gbpd.kill()
        for kind, name in names.items():
            with self.subTest(kind):
                public = self.with_gbp(f"pkey -in {kind}.ref -pubout").stdout
                self.assertEqual(public.encode(), self.read(f"{kind}.pub"))
                copy = self.with_gbp(f"pkey -in {kind}.ref").stdout
                self.assertEqual(copy.encode(), self.read(f"{kind}.ref"))
                self.assertIn(name, self.with_gbp(f"pkey -in {kind}.ref -noout -text").stdout)
                self.with_gbp(f"pkey -in {kind}.ref -noout -check")
                self.with_gbp(f"pkey -in {kind}.ref -aes128 -passout pass:abcd", succeeds=False)
                unaware = self.openssl(f"pkey -in {kind}.ref -noout", succeeds=False)
                self.assertRegex(unaware.stderr, "Could not (read|find)")

    def test_a_reference_as_people_save_it(self):
        self.hold("site")
        self.with_gbp("req -x509 -key site.ref -subj /CN=a -out cert.pem")
        self.openssl("asn1parse -in site.ref -strictpem -noout -out site.der")
        pem = self.read("site.ref")
        forms = pem.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + pem, pem.rstrip()
        for form in *forms, self.read("cert.pem") + pem, self.read("site.der"):
            (self.folder / "site.ref").write_bytes(form)
            self.sign("site")
        later = self.read("site.der").replace(b"\x02\x01\x01\x30", b"\x02\x01\x02\x30", 1)
        (self.folder / "site.ref").write_bytes(later)
        self.assertIn("later release", self.sign("site", succeeds=False))

    def test_no_setting_keeps_a_held_key_from_the_daemon(self):
        self.hold("site")
        for settings in {"GBP_BACKEND": "none"}, {"GBP_BACKEND": "host"}, {"GBP_OFFLOAD": "never"}:
            self.sign("site", **settings)

    def test_a_daemon_that_stays_away_is_named(self):
        self.hold("site")
        self.gbpd.kill()
        self.assertIn("gbpd is not listening", self.sign("site", succeeds=False))


if __name__ == "__main__":
    main()
