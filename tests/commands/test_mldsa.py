"""ML-DSA inside the openssl command of OpenSSL 3.5, against the same command without gbp."""

from harness import OPENSSL, STRICT, WITH_GBP, CommandTest, TlsTest, main

SETS = (44, 65, 87)
SEED = f"-pkeyopt hexseed:{bytes(range(32)).hex()}"
SUBJECT = "-subj /CN=localhost -config /dev/null"


class KeyFileTest(CommandTest):
    def setUp(self):
        super().setUp()
        (self.folder / "message").write_bytes(bytes(range(64)))

    def test_a_seed_gives_the_same_files(self):
        for size in SETS:
            make = f"genpkey -algorithm ML-DSA-{size} {SEED} -text"
            self.assert_as_unmodified(make, (f"mldsa{size}_keygen", "backend"))

    def test_a_key_from_stock_is_written_with_its_seed(self):
        key = self.counted("genpkey -algorithm ML-DSA-65", ("mldsa65_keygen", "stock"))
        text = self.openssl("pkey -check -text -noout", stdin=key.decode()).stdout
        self.assertRegex(text, r"(?s)is valid.*seed:.*priv:.*pub:")

    def test_every_form_of_key_file_reaches_the_back_end(self):
        for form in "seed-priv", "seed-only", "priv-only", "oqskeypair", "bare-seed", "bare-priv":
            make = f"genpkey -algorithm ML-DSA-65 {SEED} -provparam ml-dsa.output_formats={form}"
            key = self.assert_as_unmodified(make, ("mldsa65_keygen", "backend"))
            (self.folder / "key").write_bytes(key)
            for show in "pkey -in key -text -check", "pkey -in key -pubout":
                self.assertEqual(self.with_gbp(show, **STRICT).stdout, self.openssl(show).stdout)
            self.assert_as_unmodified(
                "pkeyutl -sign -inkey key -in message -pkeyopt deterministic:1",
                ("mldsa65_sign", "backend"),
            )

    def test_every_option_reaches_the_back_end(self):
        self.openssl("genpkey -algorithm ML-DSA-44 -out key")
        self.openssl("pkey -in key -pubout -out public")
        (self.folder / "other").write_bytes(bytes(64))
        for option in "context-string:one", "message-encoding:0", "mu:1":
            signature = self.assert_as_unmodified(
                f"pkeyutl -sign -inkey key -in message -pkeyopt {option}"
                f" -pkeyopt hextest-entropy:{'a5' * 32}",
                ("mldsa44_sign", "backend"),
            )
            (self.folder / "signature").write_bytes(signature)
            verify = f"pkeyutl -verify -pubin -inkey public -sigfile signature -pkeyopt {option}"
            said = self.counted(f"{verify} -in message", ("mldsa44_verify", "backend"))
            self.assertIn(b"Verified Successfully", said)
            self.with_gbp(f"{verify} -in other", succeeds=False, **STRICT)

    def test_certificates_and_requests_are_signed_and_checked(self):
        certificate = self.counted(
            f"req -x509 -newkey ML-DSA-87 -nodes -keyout key {SUBJECT}",
            ("mldsa87_keygen", "stock"),
            ("mldsa87_sign", "backend"),
        )
        (self.folder / "cert").write_bytes(certificate)
        verify = "verify -check_ss_sig -CAfile cert cert"
        self.assertEqual(self.openssl(verify).stdout, "cert: OK\n")
        self.assertEqual(self.counted(verify, ("mldsa87_verify", "backend")), b"cert: OK\n")
        self.assert_as_unmodified(
            f"req -new -key key -sigopt deterministic:1 {SUBJECT}", ("mldsa87_sign", "backend")
        )


class HandshakeTest(TlsTest):
    def setUp(self):
        super().setUp()
        self.openssl(f"req -x509 -newkey ML-DSA-65 -nodes -keyout key.pem -out cert.pem {SUBJECT}")

    def test_an_unmodified_client_is_served_on_the_back_end(self):
        with (
            self.server(WITH_GBP, "", **STRICT) as server,
            self.client([OPENSSL], "-CAfile cert.pem -verify_return_error"),
        ):
            self.assertIn("Signature type: mldsa65", self.report)
            self.assert_did(server, {"mldsa65_sign": "backend", "x25519mlkem768_encaps": "backend"})

    def test_an_unmodified_server_is_checked_on_the_back_end(self):
        with self.server([OPENSSL], ""), self.client(WITH_GBP, "", **STRICT) as us:
            self.assertEqual(self.used(us.pid)["mldsa65_verify", "backend"], 1)

    def test_a_job_signs_on_the_cpu_with_no_back_end(self):
        with (
            self.server(WITH_GBP, "-async", GBP_BACKEND="none") as server,
            self.client([OPENSSL], ""),
        ):
            self.assertEqual(self.used(server.pid)["mldsa65_sign", "cpu"], 1)


if __name__ == "__main__":
    main()
