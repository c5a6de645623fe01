"""ML-KEM and its TLS groups inside the openssl command, against an unmodified OpenSSL 3.5.

GBP_TEST_PEER names that one's command.
"""

import os
import shutil
import sys

from harness import STRICT, WITH_GBP, CommandTest, TlsTest, main

PEER = shutil.which(os.environ.get("GBP_TEST_PEER", "/nonexistent"))
SETS = (512, 768, 1024)
SIGN = {"p256_sign": "backend"}
VERIFY = {"p256_verify": "backend"}


def lattice_client(size):
    return {f"mlkem{size}_keygen": "stock", f"mlkem{size}_decaps": "backend"}


# What a server and a client each do for a group, by operation and path.
X25519 = {"x25519_keygen": "stock", "x25519_derive": "backend"}
P256 = {"p256_keygen": "stock", "p256_ecdh": "backend"}
P384 = {"p384_keygen": "stock", "p384_ecdh": "backend"}
GROUPS = {
    "X25519MLKEM768": ({"x25519mlkem768_encaps": "backend"}, lattice_client(768) | X25519),
    "SecP256r1MLKEM768": ({"mlkem768_encaps": "backend"} | P256, lattice_client(768) | P256),
    "SecP384r1MLKEM1024": ({"mlkem1024_encaps": "backend"} | P384, lattice_client(1024) | P384),
    **{f"MLKEM{n}": ({f"mlkem{n}_encaps": "backend"}, lattice_client(n)) for n in SETS},
}
ALL_GROUPS = "-groups " + ":".join(GROUPS)


class GroupTest(TlsTest):
    def setUp(self):
        super().setUp()
        self.openssl(
            "req -x509 -newkey EC -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
            " -config /dev/null -keyout key.pem -out cert.pem"
        )

    def test_an_unmodified_client_is_served_on_the_back_end(self):
        for group, (work, _) in GROUPS.items():
            with (
                self.subTest(group),
                self.server(WITH_GBP, f"-groups {group}", **STRICT) as server,
                self.client([PEER], f"-groups {group}"),
            ):
                self.assert_did(server, work | SIGN)

    def test_an_unmodified_server_is_reached_from_the_back_end(self):
        with self.server([PEER], ALL_GROUPS):
            for group, (_, work) in GROUPS.items():
                with self.subTest(group), self.client(WITH_GBP, f"-groups {group}", **STRICT) as us:
                    self.assert_did(us, work | VERIFY)

    def test_every_group_works_with_no_back_end_or_no_card(self):
        # With -rev, s_server cannot resume a job, and looking for a card would pause one.
        no_card = {"GBP_BACKEND": "cuda", "GBP_OFFLOAD": "always", "CUDA_VISIBLE_DEVICES": ""}
        for jobs, env in ("-async", {"GBP_BACKEND": "none"}), ("", no_card):
            with self.server(WITH_GBP, f"{jobs} {ALL_GROUPS}", **env) as server:
                for group in GROUPS:
                    with self.client([PEER], f"-groups {group}"):
                        pass
                self.assertEqual({path for _, path in self.used(server.pid)}, {"cpu"})
        with self.server([PEER], ALL_GROUPS):
            for group in GROUPS:
                with self.client(WITH_GBP, f"-async -groups {group}", GBP_BACKEND="none"):
                    pass

    def test_a_configuration_file_names_the_group(self):
        (self.folder / "groups.cnf").write_text(
            "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\nsystem_default = tls\n"
            "[tls]\nGroups = X25519MLKEM768:X25519:P-256\n"
        )
        with (
            self.server(WITH_GBP, "", OPENSSL_CONF="groups.cnf", **STRICT) as server,
            self.client([PEER], "", OPENSSL_CONF="/dev/null"),
        ):
            self.assertIn("X25519MLKEM768", self.report)
            self.assert_did(server, GROUPS["X25519MLKEM768"][0] | SIGN)


class KeyFileTest(CommandTest):
    def setUp(self):
        super().setUp()
        if "ML-KEM" not in self.openssl("list -kem-algorithms").stdout:
            self.skipTest("this OpenSSL has no files for ML-KEM keys")

    def test_a_seed_gives_the_same_files(self):
        for size in SETS:
            make = f"genpkey -algorithm ML-KEM-{size} -pkeyopt hexseed:{bytes(range(64)).hex()}"
            self.assert_as_unmodified(f"{make} -text", (f"mlkem{size}_keygen", "backend"))

    def test_a_key_from_stock_is_written_with_its_seed(self):
        key = self.counted("genpkey -algorithm ML-KEM-768", ("mlkem768_keygen", "stock"))
        text = self.openssl("pkey -check -text -noout", stdin=key.decode()).stdout
        self.assertRegex(text, r"(?s)is valid.*seed:.*dk:.*ek:")

    def test_every_form_of_key_file_reaches_the_back_end(self):
        for form in "seed-priv", "seed-only", "priv-only":
            make = (
                f"genpkey -algorithm ML-KEM-768 -pkeyopt hexseed:{'5a' * 64}"
                f" -provparam ml-kem.output_formats={form}"
            )
            key = self.assert_as_unmodified(make, ("mlkem768_keygen", "backend"))
            (self.folder / "key").write_bytes(key)
            for show in "pkey -in key -text -check", "pkey -in key -pubout":
                self.assertEqual(self.with_gbp(show, **STRICT).stdout, self.openssl(show).stdout)

            self.openssl("pkey -in key -pubout -out public")
            encapsulate = f"pkeyutl -encap -pubin -inkey public -pkeyopt hexikme:{'a5' * 32}"
            sent = self.assert_as_unmodified(
                f"{encapsulate} -secret secret", ("mlkem768_encaps", "backend")
            )
            (self.folder / "sent").write_bytes(sent)
            found = self.counted(
                "pkeyutl -decap -inkey key -in sent", ("mlkem768_decaps", "backend")
            )
            self.assertEqual(found, self.read("secret"))
            self.openssl("pkeyutl -decap -inkey key -in sent -secret expected")
            self.assertEqual(found, self.read("expected"))


if __name__ == "__main__":
    if PEER is None:
        print("skipped: no unmodified peer; GBP_OPENSSL35 names the prefix of OpenSSL 3.5")
        sys.exit(77)
    main()
