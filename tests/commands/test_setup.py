"""Configuration files as people write them, and what gbp doctor makes of them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import BACKEND, GBP, CommandTest, main

MODULE = next(Path(GBP).parent.parent.glob("lib*/**/ossl-modules/gbp.so"))
RIGHT = f"""openssl_conf = start
[start]
providers = all
alg_section = algorithms
[algorithms]
default_properties = ?provider=gbp
[all]
default = plain
gbp = mine
[plain]
activate = 1
[mine]
module = {MODULE}
activate = 1
"""


class SetupTest(CommandTest):
    def configure(self, text):
        (self.folder / "openssl.cnf").write_bytes(text.encode())
        self.env["OPENSSL_CONF"] = str(self.folder / "openssl.cnf")


class FileTest(SetupTest):
    def test_a_file_is_read_however_it_was_saved(self):
        del self.env["GBP_BACKEND"]
        # These make a key fail, and only if all three were understood.
        plain = RIGHT + "backend = daemon\noffload = always\nfallback = no\n"
        for text in (
            plain,
            plain.replace("\n", "\r\n"),
            "\ufeff" + plain,
            "\ufeff" + plain.replace("\n", " \t\r\n").replace(" = ", "\t=  ").rstrip(),
            RIGHT + 'Backend=DAEMON\n  OFFLOAD = " Always "  # why not\nFallBack = Off\n',
            plain.replace("= no", "= false"),
            plain.replace("= no", "= 0"),
        ):
            with self.subTest(text):
                self.configure(text)
                for launch in self.openssl, self.with_gbp:
                    refused = launch("genpkey -algorithm X25519", succeeds=False)
                    is_included = launch == self.with_gbp and text.startswith("\ufeff")
                    why = "byte-order mark" if is_included else "gbpd is not listening"
                    self.assertIn(why, refused.stderr)
        for yes in "yes", "on", "true", "1", "TRUE":
            self.configure(plain.replace("= no", f"= {yes}"))
            self.assertIn("using the CPU", self.openssl("genpkey -algorithm X25519").stderr)

    def test_gbp_run_finds_gbp_under_another_name(self):
        self.configure(RIGHT.replace("gbp = mine", "gpu = mine"))
        self.assertEqual(self.with_gbp("list -providers").stdout.count("name: gbp"), 1)

    def test_a_short_command_never_opens_the_card(self):
        self.configure(RIGHT)
        for command in (
            "genpkey -algorithm X25519",
            "req -x509 -newkey EC -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a -keyout k",
        ):
            for offload, opens in ("auto", False), ("always", True):
                settings = {"GBP_BACKEND": "cuda", "GBP_OFFLOAD": offload, "LD_DEBUG": "libs"}
                said = self.openssl(command, **settings).stderr
                if "this build has no" not in said:
                    self.assertEqual("libcuda.so" in said, opens)
                self.assertTrue(opens or "gbp: " not in said)

    def test_a_program_with_its_own_libcrypto_works_and_is_told(self):
        compiler = os.environ.get("CXX", "c++")
        find = [compiler, "-print-file-name=libcrypto.a"]
        if not shutil.which(compiler) or not subprocess.check_output(find).startswith(b"/"):
            self.skipTest("no static libcrypto")
        source = Path(__file__).with_name("own_libcrypto.cpp")
        self.run_command(compiler, source, "-o", "own", "-l:libcrypto.a", "-ldl", "-pthread")
        self.configure(RIGHT)
        for offload in "auto", "always":
            result = self.run_command("./own", GBP_OFFLOAD=offload)
            if "this gbp.so is for OpenSSL" in result.stderr:
                self.skipTest("the static libcrypto has another major version")
            self.assertEqual(result.stdout, "gbp\n")
            self.assertRegex(
                result.stderr, r"\Agbp: this program has a libcrypto of its own .*\n\Z"
            )


class DoctorTest(SetupTest):
    def problems(self, *launcher, **env):
        """Each is a subject, a finding and a cure."""
        result = self.run_command(*launcher, GBP, "doctor", succeeds=None, **env)
        self.report = result.stdout + result.stderr
        found = re.findall(r"PROBLEM +(.*?): (.*)\n +cure: (.+)", result.stdout)
        self.assertEqual(len(found), result.stdout.count("PROBLEM"), self.report)
        self.assertEqual(result.returncode, 1 if found else 0)
        return [problem for problem in found if "host is for tests" not in problem[1]]

    def assert_finds(self, subject, finding, cure, **env):
        found = self.problems(**env)
        self.assertEqual([problem[0] for problem in found], [subject], self.report)
        self.assertIn(finding, found[0][1])
        self.assertIn(cure, found[0][2])

    def test_a_right_setup_makes_a_handshake_on_the_back_end(self):
        self.assertEqual(self.problems(GBP, "run", "--"), [])
        self.configure(RIGHT)
        self.assertEqual(self.problems(), [])
        self.assertIn("3 of the server's 3 operations left the CPU", self.report)
        self.assertIn(self.openssl("version").stdout.split()[1], self.report)
        self.assertIn("1 problem" if BACKEND == "host" else "No problems", self.report)

    def test_an_unusual_setup_that_works_is_no_problem(self):
        policy = RIGHT.replace("[start]", "[start]\nssl_conf = tls")
        policy += "[tls]\nsystem_default = policy\n[policy]\n"
        for text in (
            RIGHT.replace("gbp = mine", "gpu = mine"),
            RIGHT.replace("?provider=gbp", "\"?provider='gbp'\""),
            RIGHT + "x25519 = off\np256 = off\n",
            policy + "Ciphersuites = TLS_AES_256_GCM_SHA384\n",
            policy + "MaxProtocol = TLSv1.2\n",
            policy + "Protocol = -TLSv1.3\n",
        ):
            with self.subTest(text):
                self.configure(text)
                self.assertEqual(self.problems(), [], self.report)
                self.assertIn("3 of the server's 3 operations left the CPU", self.report)
                self.assertEqual("with gbp for X25519" in self.report, "= off" not in text)

    def test_each_mistake_in_the_file_is_named_with_its_cure(self):
        query = "default_properties = ?provider=gbp"
        for right, wrong, *expected in (
            ("openssl_conf = start", "", "configuration", "does not set openssl_conf", "merge"),
            ("gbp = mine", "", "configuration", "does not list gbp", "merge"),
            ("[all]", "[all", "configuration", "line 7", "correct"),
            (".so\nactivate", ".so\nActivate", "configuration", "not activated", "lower case"),
            ("default = plain", "", "configuration", "default provider", "list `default`"),
            (str(MODULE), "/absent/gbp.so", "module", "/absent/gbp.so", str(MODULE)),
            (query, "", "property query", "nothing makes OpenSSL prefer", query),
            ("?provider", "provider", "property query", "question mark", query),
            (query, query + "\noffload = never", "configuration", "name=offload", "in [mine]"),
            ("=gbp", "=gbp, fips=yes", "property query", "FIPS", query),
        ):
            with self.subTest(right):
                self.configure(RIGHT.replace(right, wrong))
                self.assert_finds(*expected)
        self.assert_finds("configuration", "no file absent", "gbp run", OPENSSL_CONF="absent")

    def test_a_bad_or_idle_setting_is_named(self):
        self.configure(RIGHT + "deadline = soon\n")
        self.assertIn("did not start", self.problems()[0][1])
        self.assertIn('bad value "soon" for deadline', self.report)
        for idle in "offload = never\n", "x25519 = off\nbackend = none\noffload = never\n":
            self.configure(RIGHT + idle)
            self.assert_finds("settings", "keeps all work on the CPU", "auto")
        self.configure(RIGHT + "pinned_memory = 1K\n")
        self.assert_finds("memory", "cannot pin", "raise `pinned_memory`")

    def test_missing_hardware_is_named(self):
        self.configure(RIGHT)
        if not Path("/dev/kfd").exists():
            (problem,) = self.problems(GBP_BACKEND="hip")
            self.assertRegex(" ".join(problem), "no hip back end.*choose|no AMD card.*rocminfo")
        self.assert_finds("daemon", "gbpd is not listening", "start gbpd", GBP_BACKEND="daemon")
        if BACKEND == "cuda":
            self.assert_finds("card", "no usable device", "nvidia-smi", CUDA_VISIBLE_DEVICES="")
            self.assert_finds("card", "no usable device", "set `devices`", GBP_DEVICES="200")
        elif not Path("/dev/nvidiactl").exists():
            (problem,) = self.problems(GBP_BACKEND="cuda")
            self.assertIn(problem[0], ("driver", "back end"))  # the second if built without CUDA


if __name__ == "__main__":
    main()
