"""What must hold of gbp however it was installed. GBP_TEST_BUILD names the build folder."""

import os
import re
import shutil
from pathlib import Path

from harness import OPENSSL, STRICT

BUILD = Path(os.environ["GBP_TEST_BUILD"])
CMAKE = os.environ["GBP_TEST_CMAKE"]
CXX = os.environ["CXX"]
LIBRARIES = ("cuda", "hip", "multibuffer", "openssl")
BUILT = [name for name in LIBRARIES if any(BUILD.glob(f"lib*/**/*_{name}.so"))]


class InstallationChecks:
    """For a CommandTest whose `prefix` has the files, which believe that they are in `home`."""

    def find(self, pattern):
        (path,) = self.prefix.glob(pattern)
        return path

    def named_in(self, sample, setting):
        """The file that an installed sample names."""
        text = (self.prefix / "share/gbp" / sample).read_text()
        path = Path(re.search(rf"^{setting} ?= ?(\S+)", text, re.MULTILINE)[1])
        return self.prefix / path.relative_to(self.home)

    def generate(self, **options):
        command = ("run", "--", OPENSSL, "genpkey", "-algorithm", "X25519")
        return self.run_command(self.prefix / "bin/gbpctl", *command, **STRICT, **options)

    def test_gbp_run_finds_the_provider(self):
        self.assertIn("BEGIN PRIVATE KEY", self.generate().stdout)

    def test_the_sample_configurations_name_the_provider(self):
        for sample in "openssl.cnf", "deploy/openssl.cnf":
            self.assertEqual(self.named_in(sample, "module"), self.find("**/ossl-modules/gbp.so"))

    def test_the_unit_names_the_daemon(self):
        program = self.named_in("deploy/gbpd.service", "ExecStart")
        self.assertEqual(program, self.prefix / "bin/gbpd")
        self.assertRegex(self.run_command(program, "--version").stdout, r"^gbpd \d")

    def test_the_provider_and_the_daemon_find_the_hip_library(self):
        if "hip" not in BUILT or Path("/dev/kfd").exists():
            self.skipTest("built without HIP, or this machine has AMD's driver")
        self.assertIn("no AMD card", self.generate(GBP_BACKEND="hip", succeeds=False).stderr)
        daemon = (self.prefix / "bin/gbpd", "--socket", self.env["GBP_SOCKET"], "--backend", "hip")
        self.assertIn("no AMD card", self.run_command(*daemon, succeeds=False).stderr)

    def test_there_is_nothing_stray(self):
        library = r"lib[^/]*(/[^/]+-linux-[^/]+)?"
        expected = (
            r"bin/gbp(d|ctl|-gateway)?",
            r"(lib/systemd/system|share/gbp/deploy)/gbp(d|-gateway)\.(service|socket)",
            r"share/gbp/(proto/gbp/v1/signer\.proto|deploy/monitoring/(alerts\.yml|dashboard\.json))",
            r"lib/nginx/modules/ngx_http_gbp_module\.so",
            r"include/gbp/.+\.(hpp|cuh)",
            rf"{library}/(libgbp_\w+\.so[.\d]*|ossl-modules/gbp\.so)",
            rf"{library}/(cmake/gbp/gbp-[\w-]+\.cmake|pkgconfig/gbp[\w-]*\.pc)",
            r"share/doc/gbp/(LICENSE|README\.md|CHANGELOG\.md|docs/.+\.(md|svg))",
            r"share/doc/((lib)?gbp-[\w.]+|libnginx-mod-http-gbp)/copyright",
            r"share/gbp/deploy/(gbpd-(chroot|network)\.conf|haproxy\.cfg|nginx\.conf|openssl\.cnf)",
            r"share/gbp/(openssl\.cnf|examples/(CMakeLists\.txt|.+\.(cpp|cu|hpp|py)))",
            r"share/man/man\d/gbp[\w.-]*",
        )
        for path in self.prefix.rglob("*"):
            if path.is_dir():
                self.assertTrue(any(path.iterdir()), path)
            else:
                self.assertRegex(str(path.relative_to(self.prefix)), f"^({'|'.join(expected)})$")

    def pkg_config(self, *arguments):
        if not shutil.which("pkg-config"):
            self.skipTest("no pkg-config")
        folder = str(self.find("**/pkgconfig"))
        return self.run_command("pkg-config", *arguments, PKG_CONFIG_PATH=folder).stdout.split()

    def test_pkg_config_names_the_folders(self):
        for package in "gbp", *(f"gbp-{name}" for name in BUILT):
            (libraries,) = self.pkg_config("--variable=libdir", package)
            self.assertEqual(Path(libraries).resolve(), self.find("**/pkgconfig").parent)
            headers = self.pkg_config("--cflags-only-I", package)[0].removeprefix("-I")
            self.assertEqual(Path(headers).resolve(), self.prefix / "include")
