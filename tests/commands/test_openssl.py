"""The provider inside the openssl command."""

import contextlib
import re
import time
from typing import NamedTuple

from harness import BACKEND, GBP, OPENSSL, STRICT, CommandTest, main, parse_counters


class Kind(NamedTuple):
    """A kind of key: the options that make one, and the series in which it is counted."""

    algorithm: str
    keygen: tuple
    sign: tuple
    verify: tuple


P256 = Kind(
    "EC -pkeyopt ec_paramgen_curve:P-256",
    ("p256_keygen", "stock"),
    ("p256_sign", "backend"),
    ("p256_verify", "backend"),
)
ED25519 = Kind(
    "ED25519",
    ("ed25519_keygen", "stock"),
    ("ed25519_sign", "backend"),
    ("ed25519_verify", "backend"),
)
RSA_SIGN = ("rsa2048_private", "backend")
RSA_VERIFY = ("rsa2048_public", "cpu")


class HandshakeTest(CommandTest):
    @contextlib.contextmanager
    def server(self, algorithm=P256.algorithm, options="-async", **env):
        self.openssl(
            f"req -x509 -newkey {algorithm} -nodes -subj /CN=localhost"
            " -config /dev/null -keyout key.pem -out cert.pem"
        )
        arguments = f"s_server -www -accept 127.0.0.1:0 -key key.pem -cert cert.pem {options}"
        with self.background(GBP, "run", "--", OPENSSL, *arguments.split(), **env) as process:
            self.address = next(line for line in process.stdout if "ACCEPT" in line).split()[1]
            yield process

    def connect(self, options="-tls1_3 -groups X25519"):
        page = self.openssl(
            f"s_client -connect {self.address} -CAfile cert.pem -verify_return_error -ign_eof"
            f" {options}",
            stdin="GET / HTTP/1.0\r\n\r\n",
        ).stdout
        self.assertIn("HTTP/1.0 200 ok", page)
        return page

    def test_always_takes_every_key_from_stock_and_derives_on_the_back_end(self):
        with self.server(**STRICT) as server:
            for _ in range(3):
                self.assertIn("TLSv1.3", self.connect())
            self.assertIn("TLSv1.2", self.connect("-tls1_2 -groups X25519:P-256"))
            self.assertEqual(
                self.used(server.pid),
                {("x25519_keygen", "stock"): 4, ("x25519_derive", "backend"): 4, P256.sign: 4},
            )

    def test_mutual_tls_with_either_kind_of_certificate(self):
        # Without -async, under which s_server sleeps for a second at each pause.
        verifying = "-Verify 1 -verify_return_error -CAfile cert.pem"
        for kind in P256, ED25519:
            with self.server(kind.algorithm, verifying, **STRICT) as server:
                for version in "-tls1_2", "-tls1_3":
                    self.connect(f"{version} -groups P-256 -key key.pem -cert cert.pem")
                self.assertEqual(
                    self.used(server.pid),
                    {P256.keygen: 2, ("p256_ecdh", "backend"): 2, kind.sign: 2, kind.verify: 2},
                )

    def test_an_rsa_certificate_signs_on_the_back_end_and_still_decrypts(self):
        with self.server("RSA", "-cipher ALL", **STRICT) as server:
            self.assertIn("TLSv1.3", self.connect())
            self.assertIn("ECDHE-RSA", self.connect("-tls1_2 -groups X25519"))
            self.assertIn("is AES128-SHA", self.connect("-tls1_2 -cipher AES128-SHA"))
            self.assertEqual(self.counters(server.pid)[RSA_SIGN], 2)

    def test_under_light_load_the_defaults_use_the_stock_and_never_pause(self):
        with self.server() as server:
            handshakes = 0
            while handshakes < 200 and not self.counters(server.pid)["x25519_keygen", "stock"]:
                self.connect()
                handshakes += 1
            counters = self.counters(server.pid)
            self.assertIn(f'pid="{server.pid}"', self.run_command(GBP, "stats").stdout)
        self.assertEqual(counters["x25519_keygen", "stock"], 1)
        self.assertEqual(counters["x25519_derive", "cpu"], handshakes)

    def test_other_groups_still_work(self):
        with self.server("EC -pkeyopt ec_paramgen_curve:P-521") as server:
            self.connect("-groups P-521")
            self.connect("-tls1_2 -groups P-521")
            self.assertEqual(self.used(server.pid), {})

    def test_a_machine_without_a_card_says_so_once_and_serves(self):
        with self.server(GBP_BACKEND="cuda", CUDA_VISIBLE_DEVICES="") as server:
            handshakes = 0
            absent = 'gbp_cpu_operations_total{op="x25519_keygen",reason="no_device"'
            while absent not in self.run_command(GBP, "stats", str(server.pid)).stdout:
                self.assertLess(handshakes, 200)
                self.connect()
                handshakes += 1
            self.assertEqual(self.counters(server.pid)["x25519_derive", "cpu"], handshakes)
            server.terminate()
            self.assertEqual(server.stdout.read().count("; using the CPU"), 1)


class KeyFileTest(CommandTest):
    def test_generated_keys_open_without_gbp_and_files_reach_it(self):
        self.with_gbp("genpkey -algorithm X25519 -out a.pem", **STRICT)
        self.openssl("genpkey -algorithm X25519 -out b.pem")
        self.assertIn("valid", self.openssl("pkey -in a.pem -check -noout").stdout)
        for name in "ab":
            self.openssl(f"pkey -in {name}.pem -pubout -out {name}.pub")
        derive = "pkeyutl -derive -inkey a.pem -peerkey b.pub -out with"
        self.with_gbp(derive, **STRICT)
        self.openssl("pkeyutl -derive -inkey b.pem -peerkey a.pub -out without")
        self.assertEqual(*((self.folder / name).read_bytes() for name in ("with", "without")))
        self.with_gbp(derive, succeeds=False, GBP_BACKEND="daemon", **STRICT)

    def save(self, name, contents):
        (self.folder / name).write_bytes(contents)

    def test_generated_signing_keys_open_without_gbp(self):
        for kind in P256, ED25519:
            self.save("key", self.counted(f"genpkey -algorithm {kind.algorithm}", kind.keygen))
            self.assertIn("is valid", self.openssl("pkey -in key -check -noout").stdout)

    def test_signing_keys_reach_gbp_from_every_kind_of_file(self):
        self.save("message", b"hello")
        either = ["pkey", "pkey -outform DER", "pkey -aes128 -passout pass:word"]
        traditional = ["ec", "ec -outform DER", "ec -aes128 -passout pass:word", "ec -no_public"]
        for kind, conversions in (P256, either + traditional), (ED25519, either):
            self.openssl(f"genpkey -algorithm {kind.algorithm} -out key")
            for conversion in conversions:
                self.openssl(f"{conversion} -in key -out converted")
                use = "pkeyutl -rawin -in message -inkey converted -passin pass:word"
                self.save("signature", self.counted(f"{use} -sign", kind.sign))
                self.openssl(f"{use} -verify -sigfile signature")

    def test_certificates_are_requested_issued_verified_and_bundled(self):
        for kind in P256, ED25519:
            request = f"req -config /dev/null -nodes -newkey {kind.algorithm}"
            self.openssl(
                f"{request} -x509 -subj /CN=ca -keyout ca.key -out ca"
                " -addext basicConstraints=CA:true"
            )
            self.with_gbp(f"{request} -subj /CN=leaf -keyout leaf.key -out request", **STRICT)
            self.counted("req -config /dev/null -new -key leaf.key -subj /CN=leaf", kind.sign)
            issue = "x509 -req -in request -CA ca -CAkey ca.key -set_serial 2"
            self.save("leaf", self.counted(issue, kind.verify, kind.sign))
            self.openssl("verify -CAfile ca leaf")
            self.assertIn(b"OK", self.counted("verify -CAfile ca leaf", kind.verify))

            bundle = "pkcs12 -export -in leaf -inkey leaf.key -passout pass:word -out bundle"
            self.with_gbp(bundle, **STRICT)
            self.with_gbp("pkcs12 -in bundle -passin pass:word -nodes -out opened", **STRICT)
            self.assertIn("is valid", self.openssl("pkey -in opened -check -noout").stdout)
            self.counted("pkeyutl -sign -rawin -in ca -inkey bundle -passin pass:word", kind.sign)

    # OpenSSL 3 has no Ed25519 in CMS.
    def test_cms_signs_verifies_encrypts_and_decrypts(self):
        self.save("message", b"hello")
        self.openssl(
            f"req -config /dev/null -x509 -nodes -newkey {P256.algorithm} -subj /CN=a"
            " -keyout key -out cert"
        )
        sign = "cms -sign -nodetach -outform DER -in message -signer cert -inkey key"
        self.save("signed", self.counted(sign, P256.sign))
        verify = "cms -verify -inform DER -in signed -CAfile cert"
        self.assertEqual(self.openssl(verify).stdout, "hello")
        self.assertEqual(self.counted(verify, P256.verify), b"hello")
        self.with_gbp("cms -encrypt -aes128 -in message -out sealed cert", **STRICT)
        decrypt = "cms -decrypt -in sealed -recip cert -inkey key"
        self.assertEqual(self.openssl(decrypt).stdout, "hello")
        self.assertEqual(self.counted(decrypt, ("p256_ecdh", "cpu")), b"hello")

    def test_rsa_keys_are_made_certified_and_used(self):
        self.save("message", b"hello")
        self.with_gbp("genrsa -traditional -out rsa.key", **STRICT)
        self.with_gbp(
            "genpkey -algorithm RSA-PSS -pkeyopt rsa_pss_keygen_md:sha384"
            " -pkeyopt rsa_pss_keygen_saltlen:40 -out pss.key"
        )
        self.assertIn("Salt Length: 40", self.openssl("pkey -in pss.key -text -noout").stdout)
        self.assertIn("is valid", self.with_gbp("pkey -in rsa.key -check -noout").stdout)
        request = "req -config /dev/null -new"
        authority = "-x509 -subj /CN=ca -addext basicConstraints=CA:true"
        self.save("ca", self.counted(f"{request} -key pss.key {authority}", RSA_SIGN))
        self.save("request", self.counted(f"{request} -key rsa.key -subj /CN=leaf", RSA_SIGN))
        issue = "x509 -req -in request -CA ca -CAkey pss.key -set_serial 2"
        self.save("leaf", self.counted(issue, RSA_VERIFY, RSA_SIGN))
        self.openssl("verify -check_ss_sig -CAfile ca leaf")

        for padding in "pkcs1", "pss":
            sign = "cms -sign -nodetach -outform DER -in message -signer leaf -inkey rsa.key"
            self.save("cms", self.counted(f"{sign} -keyopt rsa_padding_mode:{padding}", RSA_SIGN))
            self.openssl("cms -verify -inform DER -in cms -CAfile ca")
        self.with_gbp("cms -encrypt -aes128 -in message -out sealed leaf", **STRICT)
        self.assertEqual(self.with_gbp("cms -decrypt -in sealed -inkey rsa.key").stdout, "hello")
        self.save("signature", self.counted("pkeyutl -sign -inkey rsa.key -in message", RSA_SIGN))
        recover = "pkeyutl -verifyrecover -inkey rsa.key -in signature"
        self.assertEqual(self.counted(recover, RSA_VERIFY), b"hello")

    def test_a_property_query_leaves_a_legacy_hash_to_openssl(self):
        self.save("message", b"hello")
        self.openssl("genrsa -out rsa.key")
        digest = "dgst -provider legacy -provider default -propquery provider!=gbp -md4"
        self.with_gbp(f"{digest} -sign rsa.key -out signature message", **STRICT)
        self.openssl(f"{digest} -prverify rsa.key -signature signature message")

    def test_other_ec_keys_are_made_and_written_as_without_gbp(self):
        for make in (
            "genpkey -algorithm SM2",
            "ecparam -genkey -noout -name SM2",
            "ecparam -genkey -noout -name secp384r1",
            "ecparam -genkey -noout -name prime256v1 -param_enc explicit",
        ):
            self.with_gbp(f"{make} -out key", **STRICT)
            for show in "pkey -in key -text -check", "ec -in key -pubout -conv_form compressed":
                # Some releases' ec command refuses an SM2 key.
                succeeds = None if "SM2" in make and show.startswith("ec") else True
                expected = self.openssl(show, succeeds=succeeds)
                seen = self.with_gbp(show, succeeds=succeeds)
                self.assertEqual(
                    (seen.returncode, seen.stdout), (expected.returncode, expected.stdout)
                )

    def test_generated_keys_are_written_in_the_form_that_openssl_gives(self):
        ecparam = "ecparam -genkey -noout -name prime256v1"
        compressed = r"pub:\s+0[23]:"
        for make, mark in (
            (f"{ecparam} -param_enc explicit -no_seed", "Seed:"),
            (f"{ecparam} -conv_form compressed", compressed),
            (f"genpkey -algorithm {P256.algorithm} -pkeyopt point-format:compressed", compressed),
        ):
            seen = []
            for run in self.openssl, self.with_gbp:
                run(f"{make} -out key")
                text = self.openssl("pkey -in key -text -noout -check").stdout
                seen.append(bool(re.search(mark, text)))
            self.assertEqual(seen[0], seen[1], make)


class SpeedTest(CommandTest):
    def test_openssl_speed_runs_on_the_back_end_with_all_that_select_can_take(self):
        arguments = "speed -seconds 3 -elapsed -async_jobs 1000 ecdhx25519"
        limited = ["sh", "-c", 'ulimit -n 1024; exec "$@"', "sh", GBP, "run", "--", OPENSSL]
        with self.background(*limited, *arguments.split(), **STRICT) as speed:
            offloaded = 0
            while speed.poll() is None and offloaded <= 1000:
                time.sleep(0.05)
                text = self.run_command(GBP, "stats").stdout
                own = "\n".join(line for line in text.split("\n") if f'"{speed.pid}"' in line)
                offloaded = parse_counters(own).get(("x25519_derive", "backend"), 0)
            output = speed.communicate(timeout=120)[0]
        self.assertEqual(speed.returncode, 0, output)
        self.assertGreater(offloaded, 1000)
        self.assertNotIn("gbp:", output)
        self.assertIn("ecdh (X25519)", output)

    def test_openssl_speed_signs_with_rsa_on_the_back_end(self):
        jobs = 1000 if BACKEND == "cuda" else 8
        arguments = f"speed -seconds 20 -elapsed -async_jobs {jobs} rsa2048"
        # The host back end is too slow for offload = auto to keep using it.
        env = {} if BACKEND == "cuda" else STRICT
        with self.background(GBP, "run", "--", OPENSSL, *arguments.split(), **env) as speed:
            offloaded = 0
            while speed.poll() is None and offloaded <= 2 * jobs:
                time.sleep(0.05)
                offloaded = self.used(speed.pid).get(RSA_SIGN, 0)
            speed.terminate()  # the rest of its run is OpenSSL's own work
            output = speed.communicate()[0]
        self.assertGreater(offloaded, 2 * jobs, output)
        self.assertNotRegex(output, "gbp:|fail")

    def test_gbp_speed_names_its_back_end_and_gives_rates(self):
        output = self.run_command(GBP, "speed", "--seconds", "0.05", "--jobs", "8").stdout
        self.assertIn(f"Back end: {BACKEND}", output)
        rate = r" +[1-9]\d*"
        peer = f"(?:{rate}| +-)" if "multibuffer/s" in output else ""
        rows = re.findall(
            rf"^(\w+){rate}{peer}{rate} +[\d.]+ +(?:\d+|never){rate}{rate}$", output, re.MULTILINE
        )
        has_mldsa = "ML-DSA" in self.openssl("list -signature-algorithms").stdout
        self.assertEqual(
            " ".join(rows),
            "x25519_keygen x25519_derive p256_keygen p256_ecdh p256_sign p256_verify"
            " p384_ecdh p384_sign p384_verify ed25519_keygen ed25519_sign ed25519_verify"
            " rsa2048_private rsa3072_private rsa4096_private"
            " mlkem768_keygen mlkem768_encaps mlkem768_decaps x25519mlkem768_encaps"
            + (" mldsa65_keygen mldsa65_sign mldsa65_verify" if has_mldsa else ""),
        )


if __name__ == "__main__":
    main()
