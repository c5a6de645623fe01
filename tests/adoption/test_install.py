"""`cmake --install`, and the installation used through CMake and pkg-config."""

import hashlib
import hmac
import os
import re
import shutil
import unittest
from pathlib import Path

from example_checks import SigningExampleChecks
from harness import CommandTest, main
from installation import BUILD, BUILT, CMAKE, CXX, InstallationChecks

ASK_FOR_AN_AMD_CARD = """#include <gbp/hip.hpp>
int main() {
  gbp::Hip absent{{.device = 1000}};
  return absent.start().status() == gbp::Status::no_device ? 0 : 1;
}
"""


class InstallTest(InstallationChecks, SigningExampleChecks, CommandTest):
    def setUp(self):
        super().setUp()
        self.prefix = self.home = self.folder / "prefix"
        self.run_command(CMAKE, "--install", BUILD, "--prefix", self.prefix)
        self.module = self.find("**/ossl-modules/gbp.so")

    def test_the_sample_configuration_loads_the_provider(self):
        sample = str(self.prefix / "share/gbp/openssl.cnf")
        self.assertIn("name: gbp", self.openssl("list -providers", OPENSSL_CONF=sample).stdout)

    @unittest.skipUnless(shutil.which("systemd-analyze"), "no systemd")
    def test_systemd_accepts_the_unit(self):
        samples = self.prefix / "share/gbp/deploy"
        units = [shutil.copy(unit, self.folder) for unit in samples.glob("gbp*.s*")]
        self.assertNotIn("gbp", self.run_command("systemd-analyze", "verify", *units).stderr)
        (self.folder / "gbpd.service.d").mkdir()
        for addition in samples.glob("gbpd-*.conf"):
            shutil.copy(addition, self.folder / "gbpd.service.d")
        self.assertNotIn("gbp", self.run_command("systemd-analyze", "verify", *units).stderr)

    def test_the_components_make_up_the_whole(self):
        parts = self.folder / "parts"
        for component in "commands", "development", "documentation", "nginx", "remote", *BUILT:
            self.run_command(CMAKE, "--install", BUILD, "--prefix", parts, "--component", component)
        missing = [
            path
            for path in self.prefix.rglob("*")
            if not (parts / path.relative_to(self.prefix)).exists()
        ]
        self.assertEqual(missing, [])

    def compile_and_run(self, source, backends):
        packages = ["gbp", *(f"gbp-{name}" for name in backends)]
        flags = self.pkg_config("--cflags", "--libs", *packages)
        flags += [f"-DWITH_{name.upper()}" for name in backends]
        flags += [f"-Wl,-rpath,{self.pkg_config('--variable=libdir', 'gbp')[0]}"]
        self.run_command(CXX, "-std=c++20", source, *flags)
        return self.run_command("./a.out").stdout

    def test_a_program_builds_with_pkg_config_after_a_move(self):
        self.prefix = self.prefix.rename(self.folder / "moved")
        source = self.prefix / "share/gbp/examples/key_agreement.cpp"
        backends = [name for name in BUILT if name in ("cuda", "multibuffer")]
        self.assertIn("The secrets match", self.compile_and_run(source, backends))
        if "hip" in BUILT:
            (self.folder / "amd.cpp").write_text(ASK_FOR_AN_AMD_CARD)
            self.compile_and_run("amd.cpp", ["hip"])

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
        self.assertIn("take 10753840 steps", self.run_command("out/routing").stdout)
        self.assertIn("77031 takes 350 steps", self.run_command("out/collatz").stdout)
        self.assertIn("1 passed, 0 declined, 0 failed", self.run_command("out/own_backend").stdout)
        self.assertIn("usage: tls_proxy", self.run_command("out/tls_proxy", succeeds=False).stderr)
        self.assertRegex(self.run_command("out/session_ids").stdout, r"^([a-z]{20}\n){3}$")
        self.assertIn("decrypts to 42", self.run_command("out/elgamal").stdout)
        self.assertRegex(self.run_command("out/run_length").stdout, r"1 passed.*\n4w2b1w")
        self.assertIn("21 bytes, which open: ok", self.run_command("out/seal_and_open").stdout)
        self.assertIn("Genuine: ok", self.run_command("out/mldsa_signature").stdout)
        digests = hashlib.sha256(b"abc"), hmac.new(b"key", b"abc", "sha256")
        printed = self.run_command("out/digest").stdout.split()
        self.assertEqual(printed, [digest.hexdigest() for digest in digests])
        if os.environ.get("CUDACXX"):
            hidden = self.run_command("out/on_card", succeeds=False, CUDA_VISIBLE_DEVICES="")
            self.assertIn("no usable card", hidden.stderr)
        self.check_signing_examples(self.folder / "out")

    @unittest.skipUnless(os.environ.get("CUDACXX"), "built without CUDA")
    def test_nvcc_takes_the_flags_of_pkg_config(self):
        examples = self.prefix / "share/gbp/examples"
        flags = self.pkg_config("--variable=nvcc_flags", "gbp")
        flags += self.pkg_config("--cflags", "--libs", "gbp-cuda")
        self.run_command(os.environ["CUDACXX"], "-c", examples / "collatz.cu", *flags)
        (self.folder / "main.cpp").write_text("int main() {}")
        self.run_command(os.environ["CUDACXX"], "main.cpp", "collatz.o", *flags)

    @unittest.skipUnless(os.environ.get("CUDACXX"), "built without CUDA")
    def test_a_users_own_kernel_compiles_with_nvcc_and_links(self):
        options = (f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCOLLATZ_ON_GPU=ON")
        self.run_command(CMAKE, "-S", self.prefix / "share/gbp/examples", "-B", "out", *options)
        self.run_command(CMAKE, "--build", "out", "--target", "collatz", "--parallel", "2")
        hidden = self.run_command("out/collatz", succeeds=False, CUDA_VISIBLE_DEVICES="")
        self.assertIn("no usable device", hidden.stderr)


if __name__ == "__main__":
    main()
