"""Every setting and value that has been released is accepted, and the reference lists them."""

import re

from harness import GBP, CommandTest, main
from reference import ROOT, table

SWITCH = ["yes", "no", "on", "off", "true", "false", "1", "0", "Yes", "OFF"]
SIZES = ["0", "64K", "64 kB", "64KiB", "8M", "8mb", "8 MiB", "1G", "1GB", "1gib"]
RELEASED = {
    "backend": ["auto", "cuda", "hip", "multibuffer", "daemon", "host", "none", "CUDA"],
    "offload": ["auto", "always", "never"],
    "fallback": SWITCH,
    "precompute": SWITCH,
    "precompute_nonces_unsafe_if_cloned": SWITCH,
    "socket": ["relative.sock"],
    "daemon_user": ["root", "0", "4294967294"],
    "devices": ["0", "0,1", "255, 0, 0"],
    "deadline": ["1ms", "500 ms", "2s", "3600s"],
    "pinned_memory": SIZES,
    "stock_memory": SIZES,
    "max_abandoned": ["0", "1000", "18446744073709551615"],
    "log": ["auto", "stderr", "syslog", "none"],
    **dict.fromkeys(["x25519", "p256", "p384", "ed25519", "rsa", "mlkem", "mldsa", "kdf"], SWITCH),
}
CONFIGURATION = """
openssl_conf = start
[start]
providers = all
[all]
gbp = mine
[mine]
activate = 1
"""


class SettingsTest(CommandTest):
    def setUp(self):
        super().setUp()
        del self.env["GBP_BACKEND"]

    def load(self, in_file, succeeds=True, **env):
        """Starts the provider and no back end. Returns what it says."""
        lines = "".join(f"{name} = {value}\n" for name, value in in_file.items())
        (self.folder / "gbp.cnf").write_text(CONFIGURATION + lines)
        command = GBP, "run", "--", "true"
        return self.run_command(*command, succeeds=succeeds, OPENSSL_CONF="gbp.cnf", **env).stderr

    def listed_after(self, words, in_file):
        return re.search(f"{words} (.*)", self.load(in_file, succeeds=False))[1].split(", ")

    def test_every_value_is_accepted_in_the_file_and_in_the_environment(self):
        for turn in range(max(map(len, RELEASED.values()))):
            # Staggered, as `gbp run` wants some algorithm to be on.
            chosen = {
                name: values[(turn + place) % len(values)]
                for place, (name, values) in enumerate(RELEASED.items())
            }
            self.assertEqual(self.load(chosen), "")
            variables = {f"GBP_{name.upper()}": value for name, value in chosen.items()}
            self.assertEqual(self.load({}, **variables), "")

    def test_every_setting_is_read_from_both(self):
        bad = "?" * 200
        for name in RELEASED:
            self.assertIn(f'" for {name}; ', self.load({name: bad}, succeeds=False))
            variable = f"GBP_{name.upper()}"
            self.assertIn(f'" for {variable}; ', self.load({}, succeeds=False, **{variable: bad}))

    def test_two_spellings_of_a_setting_must_agree(self):
        for first, second in ("precompute", "Precompute"), ("OFFLOAD", "Offload"):
            values = RELEASED[first.lower()]
            for order in (first, second), (second, first):
                said = self.load(dict(zip(order, values, strict=False)), succeeds=False)
                self.assertIn(f"{first.lower()} is set twice", said)
                self.assertEqual(self.load(dict.fromkeys(order, values[1])), "")
        self.assertEqual(self.load({"precompute": "no", "Precompute": "off"}), "")

    def test_a_variable_that_is_empty_or_unknown_is_ignored(self):
        self.assertEqual(self.load({}, GBP_OFFLOAD="", GBP_OF_A_LATER_RELEASE="1"), "")

    def test_the_reference_the_sample_and_this_test_have_just_the_settings_that_exist(self):
        existing = self.listed_after("the settings are", {"unknown": 1})
        self.assertEqual(list(table("Setting")), existing)
        self.assertCountEqual(RELEASED, existing)
        sample = (ROOT / "adapters/openssl_provider/openssl.cnf.in").read_text()
        for name in existing:
            self.assertRegex(sample, rf"\n# (Each of .*)?\b{name}\b")

    def test_the_reference_gives_values_that_are_accepted(self):
        rows = table("Setting")
        for name in "backend", "offload":
            self.assertEqual(rows[name][0], self.listed_after("the choices are", {name: "?"}))
        defaults = {name: default[0] for name, (_, default, _) in rows.items() if default}
        self.assertEqual(self.load(defaults), "")  # GBP_SOCKET overrides that one


if __name__ == "__main__":
    main()
