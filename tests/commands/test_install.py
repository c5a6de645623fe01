"""An installation, used as its users would: GBP_TEST_BUILD names the build folder."""

import os
import re
import shutil
import unittest
from pathlib import Path

from harness import OPENSSL, CommandTest, main

CMAKE = os.environ.get("GBP_TEST_CMAKE", "cmake")


class InstallTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.prefix = self.folder / "prefix"
        self.run_command(CMAKE, "--install", os.environ["GBP_TEST_BUILD"], "--prefix", self.prefix)
        self.module = next(self.prefix.glob("**/ossl-modules/gbp.so"))

    def test_the_command_and_the_sample_configuration_find_the_provider(self):
        listing = (OPENSSL, "list", "-providers")
        command = self.run_command(self.prefix / "bin/gbp", "run", "--", *listing)
        self.assertIn("name: gbp", command.stdout)
        sample = self.run_command(*listing, OPENSSL_CONF=str(self.prefix / "share/gbp/openssl.cnf"))
        self.assertIn("name: gbp", sample.stdout)

    def test_the_unit_starts_the_installed_daemon(self):
        unit = self.prefix / "share/gbp/deploy/gbpd.service"
        program = re.search(r"^ExecStart=(\S+)", unit.read_text(), re.MULTILINE)[1]
        self.assertEqual(Path(program), self.prefix / "bin/gbpd")
        self.assertRegex(self.run_command(program, "--version").stdout, r"^gbpd \d")
        if shutil.which("systemd-analyze"):
            self.assertNotIn("gbpd", self.run_command("systemd-analyze", "verify", unit).stderr)

    def test_the_provider_exports_one_symbol_and_needs_no_gpu_library(self):
        symbols = self.run_command("nm", "-D", "--defined-only", self.module).stdout
        self.assertEqual(symbols.split()[2::3], ["OSSL_provider_init"])
        dynamic = self.run_command("readelf", "-d", self.module).stdout
        self.assertNotRegex(" ".join(re.findall(r"NEEDED.*", dynamic)), "cuda|hip|gbp")
        self.assertIn("NODELETE", dynamic)

    def test_the_examples_build_with_the_cxx_compiler_alone(self):
        examples = self.prefix / "share/gbp/examples"
        self.run_command(CMAKE, "-S", examples, "-B", "out", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.run_command(CMAKE, "--build", "out", "--parallel", "2")
        self.assertNotIn("CMAKE_CUDA_COMPILER", Path(self.folder, "out/CMakeCache.txt").read_text())
        self.assertIn("The secrets match", self.run_command("out/key_agreement").stdout)
        self.assertIn("Genuine: ok", self.run_command("out/signature").stdout)
        self.assertIn("100 of 100", self.run_command("out/event_loop").stdout)
        self.assertIn("77031 takes 350 steps", self.run_command("out/collatz").stdout)
        self.assertIn("1 passed, 0 declined, 0 failed", self.run_command("out/own_backend").stdout)
        self.assertIn("usage: tls_proxy", self.run_command("out/tls_proxy", succeeds=False).stderr)

    @unittest.skipUnless(os.environ.get("CUDACXX"), "built without CUDA")
    def test_a_users_own_kernel_compiles_with_nvcc_and_links(self):
        options = (f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCOLLATZ_ON_GPU=ON")
        self.run_command(CMAKE, "-S", self.prefix / "share/gbp/examples", "-B", "out", *options)
        self.run_command(CMAKE, "--build", "out", "--target", "collatz", "--parallel", "2")
        hidden = self.run_command("out/collatz", succeeds=False, CUDA_VISIBLE_DEVICES="")
        self.assertIn("no usable device", hidden.stderr)


if __name__ == "__main__":
    main()
