"""The commands with backend = multibuffer, on a CPU that has it."""

import json
import os

from harness import GBP, OPENSSL, STRICT, CommandTest, main, running_daemon


class MultibufferTest(CommandTest):
    def test_it_serves_what_it_has_and_passes_over_the_rest_in_silence(self):
        self.counted("genpkey -algorithm X25519", ("x25519_keygen", "stock"))
        self.openssl("genpkey -algorithm RSA -out rsa.pem")
        signature = self.counted(
            "dgst -sha256 -sign rsa.pem rsa.pem", ("rsa2048_private", "backend")
        )
        (self.folder / "signature").write_bytes(signature)
        self.openssl("dgst -sha256 -prverify rsa.pem -signature signature rsa.pem")
        # OpenSSL 3.0 then fails to write the key.
        lattice = self.with_gbp("genpkey -algorithm ML-KEM-768", succeeds=None, **STRICT)
        self.assertNotRegex(lattice.stderr, "gbp:|Error generating")

    def test_it_stands_in_for_a_card_that_is_not_to_be_had(self):
        command = (GBP, "speed", "--json", "--seconds", "0.01", "--jobs", "8", "--threads", "1")
        result = self.run_command(*command, GBP_BACKEND="auto", CUDA_VISIBLE_DEVICES="")
        found = json.loads(result.stdout)
        self.assertEqual(found["backend"], "multibuffer")
        served = {row["name"] for row in found["operations"] if row["gbp_per_second"]}
        self.assertEqual(len(served), 14)
        self.assertFalse([name for name in served if "mlkem" in name or "3072" in name])

    def test_jobs_on_one_core(self):
        core = str(min(os.sched_getaffinity(0)))
        speed = ("speed", "-seconds", "1", "-elapsed", "-async_jobs", "64", "ecdhx25519")
        result = self.run_command(
            "taskset", "-c", core, GBP, "run", "--", OPENSSL, *speed, **STRICT
        )
        self.assertRegex(result.stdout, r"X25519\)\s+\S+s\s+[1-9]")

    def test_the_daemon_serves_with_it(self):
        with running_daemon(self.env["GBP_SOCKET"], "--backend", "multibuffer"):
            self.with_gbp("genpkey -algorithm X25519", GBP_BACKEND="daemon", **STRICT)


if __name__ == "__main__":
    main()
