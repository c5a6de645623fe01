"""The gbp command, and the provider's configuration."""

import json
import os

from harness import GBP, CommandTest, main

PROVIDERS = """
openssl_conf = start
[start]
providers = all
alg_section = algorithms
[all]
default = plain
{more}
[plain]
activate = 1
[algorithms]
default_properties = "{query}"
"""
WITH_GBP = PROVIDERS.format(more="gbp = mine", query="") + "[mine]\nactivate = 1\n"


class RunTest(CommandTest):
    def configure(self, text, name="existing.cnf"):
        (self.folder / name).write_bytes(text.encode())
        self.env["OPENSSL_CONF"] = name

    def assert_gbp_is_preferred(self):
        self.assertIn("gbp", self.with_gbp("list -providers").stdout)
        failing = {"GBP_BACKEND": "daemon", "GBP_OFFLOAD": "always", "GBP_FALLBACK": "no"}
        refused = self.with_gbp("genpkey -algorithm X25519", succeeds=False, **failing)
        self.assertIn("gbpd is not listening", refused.stderr)
        self.with_gbp("genpkey -algorithm X448", **failing)

    def refusal(self, **env):
        result = self.run_command(GBP, "run", "--", "touch", "ran", succeeds=False, **env)
        self.assertFalse((self.folder / "ran").exists())
        return result.stderr

    def test_it_becomes_the_command(self):
        script = 'echo "$$" "$@"; exit 7'
        with self.background(
            GBP, "run", "--", "sh", "-c", script, "sh", "--help", "[a,b]", ""
        ) as sh:
            self.assertEqual(sh.communicate()[0], f"{sh.pid} --help [a,b] \n")
        self.assertEqual(sh.returncode, 7)

    def test_a_missing_command_is_reported(self):
        self.assertIn("gbp run -- COMMAND", self.run_command(GBP, "run", succeeds=False).stderr)
        self.assertEqual(self.run_command(GBP, "run", "./absent", succeeds=False).returncode, 127)

    def test_any_kind_of_existing_configuration_gains_gbp(self):
        self.assert_gbp_is_preferred()
        for path in ("", "absent.cnf", "/dev/null"):
            self.env["OPENSSL_CONF"] = path
            self.assert_gbp_is_preferred()
        queries = ("", "?fips=yes", "?provider=default", "?x=1, ?provider = default ,-fips")
        for text in (WITH_GBP, *(PROVIDERS.format(more="", query=query) for query in queries)):
            with self.subTest(text):
                self.configure(text.replace("\n", "\r\n"), "o'dd $name #1.cnf")
                self.assert_gbp_is_preferred()

    def test_it_limits_the_drivers_queues_unless_told_otherwise(self):
        name = "CUDA_DEVICE_MAX_CONNECTIONS"
        self.env.pop(name, None)
        command = (GBP, "run", "--", "printenv", name)
        self.assertEqual(self.run_command(*command).stdout, "2\n")
        copies = self.run_command(GBP, "run", "--", "printenv", "CUDA_DEVICE_MAX_COPY_CONNECTIONS")
        self.assertEqual(copies.stdout, "1\n")
        self.assertEqual(self.run_command(*command, **{name: "8"}).stdout, "8\n")

    def test_it_nests(self):
        self.run_command(GBP, "run", "--", GBP, "run", "--", "true")
        self.assertEqual(len(list(self.folder.glob("gbp-*/*.cnf"))), 2)

    def test_the_existing_configuration_still_applies_and_is_unchanged(self):
        text = PROVIDERS.format(more="base = plain", query="") + (
            "[start]\nssl_conf = ssl\n[ssl]\nsystem_default = tls\n"
            "[tls]\nCiphersuites = TLS_AES_128_CCM_SHA256\n"
        )
        self.configure(text)
        self.assertIn("Base Provider", self.with_gbp("list -providers").stdout)
        self.assertEqual(self.with_gbp("ciphers -s -tls1_3").stdout, "TLS_AES_128_CCM_SHA256\n")
        self.assertEqual((self.folder / "existing.cnf").read_text(), text)

    def test_settings_come_from_the_file_unless_the_environment_has_them(self):
        self.configure(WITH_GBP + "backend = daemon\noffload = always\nfallback = no\n")
        del self.env["GBP_BACKEND"]
        self.with_gbp("genpkey -algorithm X25519", succeeds=False)
        self.with_gbp("genpkey -algorithm X25519", GBP_BACKEND="host")

    def test_a_bad_setting_is_named_with_its_choices(self):
        self.assertIn(
            'bad value "gpu" for GBP_BACKEND; the choices are auto, cuda, hip, multibuffer, daemon,'
            " host, none",
            self.refusal(GBP_BACKEND="gpu"),
        )
        self.configure(WITH_GBP + "offload = often\n")
        self.assertIn(
            'bad value "often" for offload; the choices are auto, always, never',
            self.refusal(GBP_OFFLOAD="never"),
        )
        self.configure(WITH_GBP + "bakend = host\n")
        self.assertIn(
            'unknown setting "bakend"; the settings are backend, offload, fallback, precompute,'
            " socket, daemon_user, devices, deadline, pinned_memory, stock_memory, max_abandoned,"
            " x25519, p256,"
            " ed25519, rsa, mlkem, mldsa, kdf",
            self.refusal(),
        )

    def test_a_configuration_that_rules_gbp_out_is_refused(self):
        self.configure("[broken\n")
        self.assertIn("existing.cnf, line 1", self.refusal())
        self.configure(PROVIDERS.format(more="", query="provider=default"))
        self.assertIn("no choice of provider", self.refusal())
        self.configure(PROVIDERS.format(more="", query="fips=yes"))
        self.assertIn("does not choose gbp", self.refusal())

    def test_fips_mode_is_never_switched_off(self):
        older = PROVIDERS.format(more="", query="").replace('default_properties = ""', "")
        for on in ("yes", "Y", "TRUE"):
            self.configure(f"{older}fips_mode = {on}")
            self.assertIn(f"fips_mode = {on}", self.refusal())
        self.configure(f"{older}fips_mode = no")
        self.assert_gbp_is_preferred()

    def test_a_folder_that_others_can_write_is_not_trusted(self):
        planted = self.folder / f"gbp-{os.geteuid()}"
        planted.mkdir()
        planted.chmod(0o777)
        self.run_command(GBP, "run", "--", "true")
        self.assertEqual(list(planted.iterdir()), [])


class OtherCommandsTest(CommandTest):
    def test_speed_without_a_card_says_what_it_measures(self):
        command = (GBP, "speed", "--seconds", "0.01", "--jobs", "2")
        output = self.run_command(*command, GBP_BACKEND="", CUDA_VISIBLE_DEVICES="").stdout
        self.assertRegex(output, "(?s)No GPU is available.*Back end: host|^Back end: multibuffer")
        self.run_command(*command, "--backend", "cuda", succeeds=False, CUDA_VISIBLE_DEVICES="")

    def test_speed_as_json_keeps_its_note_apart(self):
        command = (GBP, "speed", "--json", "--seconds", "0.01", "--jobs", "2", "--threads", "1")
        result = self.run_command(*command, GBP_BACKEND="", CUDA_VISIBLE_DEVICES="")
        backend = json.loads(result.stdout)["backend"]
        self.assertIn(backend, ("host", "multibuffer"))
        self.assertEqual("No GPU" in result.stderr, backend == "host")

    def test_speed_as_json_keeps_progress_apart(self):
        command = (GBP, "speed", "--json", "--seconds", "0.01", "--jobs", "2", "--threads", "1")
        off = {"GBP_X25519": "no", "GBP_RSA": "no"}  # it measures them all the same
        result = self.run_command(*command, GBP_BACKEND="host", **off)
        found = json.loads(result.stdout)
        rows = 19 if found["stock_has_mlkem"] else 16  # ML-DSA came with ML-KEM
        self.assertRegex(result.stderr, rf"(?s)1 of {rows}: x25519_keygen.*{rows} of {rows}: ")
        self.assertEqual((found["backend"], found["threads"], found["jobs"]), ("host", 1, 2))
        self.assertEqual(len(found["operations"]), rows)
        for row in found["operations"]:
            self.assertGreater(min(row["stock_per_second"], row["gbp_per_second"]), 0)
            behind = row["gbp_per_second"] < row["stock_per_second"]
            self.assertIn(row["break_even_jobs"], [None] if behind else [1, 2])

    def test_help_version_and_bad_arguments(self):
        self.assertIn("speed", self.run_command(GBP, "--help").stdout)
        self.assertRegex(self.run_command(GBP, "--version").stdout, r"^gbp \d+\.\d+\.\d+$")
        for arguments in ((), ("walk",), ("stats", "me"), ("speed", "--jobs", "0")):
            self.assertTrue(self.run_command(GBP, *arguments, succeeds=False).stderr)


if __name__ == "__main__":
    main()
