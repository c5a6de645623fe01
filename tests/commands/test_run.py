"""`gbp run`, and the configuration that it makes."""

import os
from pathlib import Path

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
# With these, whatever reaches gbp fails.
FAILING = {"GBP_BACKEND": "daemon", "GBP_OFFLOAD": "always", "GBP_FALLBACK": "no"}


class Run(CommandTest):
    def configure(self, text, name="existing.cnf"):
        (self.folder / name).write_bytes(text.encode())
        self.env["OPENSSL_CONF"] = name

    def assert_gbp_is_preferred(self):
        self.assertIn("gbp", self.with_gbp("list -providers").stdout)
        refused = self.with_gbp("genpkey -algorithm X25519", succeeds=False, **FAILING)
        self.assertIn("gbpd is not listening", refused.stderr)
        self.with_gbp("genpkey -algorithm X448", **FAILING)

    def refusal(self, **env):
        result = self.run_command(GBP, "run", "--", "touch", "ran", succeeds=False, **env)
        self.assertFalse((self.folder / "ran").exists())
        return result.stderr


class RunTest(Run):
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
        self.assertEqual(len(list(self.state_home.glob("gbp/*.cnf"))), 2)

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
            " precompute_nonces_unsafe_if_cloned, socket, daemon_user, devices, deadline,"
            " pinned_memory, stock_memory, max_abandoned, log, x25519, p256, p384, ed25519, rsa,"
            " mlkem, mldsa, kdf",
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


class RunFolderTest(Run):
    """The configuration names code to load, so nobody else may be able to put one in its place."""

    def named_file(self, **env):
        said = self.run_command(GBP, "run", "--", "printenv", "OPENSSL_CONF", **env).stdout
        return Path(said.rstrip("\n"))

    def test_the_file_is_in_the_users_state_folder(self):
        self.assertEqual(self.named_file().parent, self.state_home / "gbp")

    def test_no_folder_is_used_that_others_could_change_or_make_anew(self):
        shared = self.state_home / "shared"
        (shared / "mine").mkdir(parents=True)
        (self.state_home / "link").symlink_to(shared / "mine")
        for mode in 0o777, 0o1777, 0o775:
            shared.chmod(mode)
            for wanted in shared, shared / "mine", self.state_home / "link":
                places = {"XDG_STATE_HOME": str(wanted), "HOME": str(self.state_home)}
                for folder in self.named_file(**places).parents:
                    self.assertEqual(folder.stat().st_mode & 0o022, 0, folder)
                self.assertEqual(list(shared.rglob("*")), [shared / "mine"])

    def test_no_copy_of_the_existing_configuration_is_left(self):
        text = "input_password = sesame\n" + PROVIDERS.format(more="", query="")
        self.configure(text)
        self.assertNotIn("sesame", self.named_file().read_text())
        self.configure("\ufeff" + text)
        self.assertIn("begins with a byte-order mark", self.refusal())
        files = [*self.state_home.rglob("*"), *self.folder.rglob("*")]
        holders = [file.name for file in files if file.is_file() and "sesame" in file.read_text()]
        self.assertEqual(holders, ["existing.cnf"])


class PolicyTest(Run):
    """With a provider that stands for a key store, and says so when it is asked for an EC key."""

    def with_key_store(self, query):
        source = Path(__file__).with_name("key_store_provider.cpp")
        module = self.folder / "store.so"
        if not module.exists():
            self.run_command(os.environ.get("CXX", "c++"), "-shared", "-fPIC", source, "-o", module)
        text = PROVIDERS.format(more="store = store_section", query=query)
        self.configure(f"{text}[store_section]\nmodule = {module}\nactivate = 1\n")

    def assert_the_store_is_asked(self, options=""):
        command = f"genpkey -algorithm EC -pkeyopt group:P-256 {options}"
        for launch in self.openssl, self.with_gbp:
            result = launch(command, succeeds=False)
            self.assertIn("the key store was asked", result.stderr)
            self.assertEqual(result.stdout, "")

    def test_a_configuration_that_prefers_another_provider_still_gets_it(self):
        for query in "?provider=store", "?store.hardware=yes":
            with self.subTest(query):
                self.with_key_store(query)
                self.assert_the_store_is_asked()
                self.assert_gbp_is_preferred()  # for X25519, which the store lacks

    def test_a_preference_for_the_default_provider_over_another_is_not_undone(self):
        self.with_key_store("?provider=default")
        self.assertIn("prefers the default provider", self.refusal())

    def test_a_preference_that_gbp_would_meet_as_well_as_the_store_is_refused(self):
        self.with_key_store("?provider!=default")
        self.assertIn("EC would no longer come from store", self.refusal())

    def test_a_provider_that_is_chosen_by_its_place_in_the_list_is_not_displaced(self):
        self.with_key_store("")
        listed = "default = plain\nstore = store_section"
        text = (self.folder / "existing.cnf").read_text()
        self.configure(text.replace(listed, "\n".join(reversed(listed.split("\n")))))
        command = "genpkey -algorithm EC -pkeyopt group:P-256"
        without = self.openssl(command, succeeds=None)
        self.with_gbp(command, succeeds=without.returncode == 0)

    def test_what_the_configuration_rules_out_stays_out(self):
        self.configure(PROVIDERS.format(more="", query="provider!=default"))
        self.assertIn("rules out X25519", self.refusal())

    def test_a_program_that_prefers_another_provider_still_gets_it(self):
        self.with_key_store("")
        self.assert_the_store_is_asked("-propquery ?provider=store")

    def test_a_programs_clause_that_gbp_meets_leaves_it_preferred(self):
        command = "genpkey -algorithm X25519 -propquery"
        refused = self.with_gbp(f"{command} provider!=fips", succeeds=False, **FAILING)
        self.assertIn("gbpd is not listening", refused.stderr)
        self.with_gbp(f"{command} provider=default", **FAILING)

    def test_gbp_is_not_added_where_the_default_provider_was_left_out(self):
        self.configure(PROVIDERS.format(more="", query="").replace("default =", "base ="))
        self.assertIn("but not the default one", self.refusal())


if __name__ == "__main__":
    main()
