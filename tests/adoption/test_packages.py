"""The Debian packages, unpacked in a temporary folder."""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import CommandTest, main
from installation import BUILD, BUILT, CMAKE, InstallationChecks

SYSTEM_OPENSSL = "/usr/bin/openssl"


def output_of(*command):
    return subprocess.check_output(command, text=True)


def field(package, name):
    return output_of("dpkg-deb", "--field", package, name).strip()


@functools.cache
def packaged():
    """A folder with the packages, and with what they hold under root/."""
    folder = tempfile.TemporaryDirectory()
    cpack = [Path(CMAKE).with_name("cpack"), "--config", BUILD / "CPackConfig.cmake"]
    # Any compression will do, and this is the quickest.
    options = ["-B", folder.name, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd"]
    subprocess.run([*cpack, *options], check=True, umask=0o077)
    for package in Path(folder.name).glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, f"{folder.name}/root"], check=True)
    return folder


class PackagesTest(InstallationChecks, CommandTest):
    home = Path("/usr")

    def setUp(self):
        super().setUp()
        self.root = Path(packaged().name, "root")
        self.prefix = self.root / "usr"
        self.packages = {path.name.split("_")[0]: path for path in self.root.parent.glob("*.deb")}

    def test_the_module_is_where_the_systems_openssl_looks(self):
        modules = self.root / output_of(SYSTEM_OPENSSL, "version", "-m").split('"')[1].lstrip("/")
        listing = (SYSTEM_OPENSSL, "list", "-providers", "-provider", "gbp")
        self.assertIn("name: gbp", self.run_command(*listing, OPENSSL_MODULES=str(modules)).stdout)

    def test_nothing_is_activated(self):
        self.assertEqual(list(self.root.iterdir()), [self.prefix])
        self.assertLessEqual(
            {"gbpd.service", "gbpd.socket"}, set(os.listdir(self.prefix / "lib/systemd/system"))
        )
        self.assertEqual(list(self.root.rglob("*.wants")), [])
        for name, package in self.packages.items():
            self.run_command("dpkg-deb", "--control", package, name)
            for script in (self.folder / name).glob("p*"):  # preinst, postrm and so on
                self.assertNotRegex(script.read_text(), "systemctl|deb-systemd|invoke-rc")

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_the_scripts_make_the_user_and_leave_another_gbp_alone(self):
        """They run on a folder that stands for the system's root."""
        root = self.folder / "root"
        for folder in "etc", "usr/bin":
            (root / folder).mkdir(parents=True)
        for name in "passwd", "group", "shadow", "gshadow":
            (root / "etc" / name).touch()
        self.run_command("dpkg-deb", "--control", self.packages["gbp-provider"], "control")
        self.assertFalse(os.path.lexists(self.prefix / "bin/gbp"))
        command = root / "usr/bin/gbp"

        self.run_command("control/postinst", "configure", DPKG_ROOT=str(root))
        self.assertEqual(os.readlink(command), "gbpctl")
        self.run_command("control/prerm", "remove", DPKG_ROOT=str(root))
        self.assertFalse(os.path.lexists(command))

        command.write_text("git-buildpackage")
        self.run_command("control/postinst", "configure", DPKG_ROOT=str(root))
        self.run_command("control/prerm", "remove", DPKG_ROOT=str(root))
        self.assertEqual(command.read_text(), "git-buildpackage")
        self.assertRegex((root / "etc/passwd").read_text(), r"\Agbp:x:\d+:.*nologin\n\Z")

    def test_all_is_roots_and_open_to_read_whatever_the_umask(self):
        for package in self.packages.values():
            for line in output_of("dpkg-deb", "--contents", package).splitlines():
                self.assertRegex(line, r"^([d-]rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root ")

    def test_each_package_depends_on_what_it_needs(self):
        libraries = {name for name in self.packages if re.fullmatch(r"libgbp-[a-z]+[\d.]+", name)}
        self.assertEqual(len(libraries), len(BUILT))
        nginx = (
            {"libnginx-mod-http-gbp"} if any(BUILD.glob("lib*/**/nginx/modules/*.so")) else set()
        )
        others = {"gbp-doc", "gbp-provider", "libgbp-dev", *nginx}
        if (BUILD / "bin/gbp-gateway").exists():
            others.add("gbp-remote")
        self.assertEqual(set(self.packages) - libraries, others)
        needs = {
            name: set(re.findall(r"(?:^|, )([^ ,]+)", field(package, "Depends")))
            for name, package in self.packages.items()
        }
        self.assertEqual(needs["libgbp-dev"], {"libboost-dev", *libraries})
        self.assertRegex(" ".join(needs["gbp-provider"]), "libssl")
        self.assertNotRegex(" ".join(needs["gbp-provider"]), "cuda|hip|gbp|grpc|protobuf")
        for name in "gbp-provider", *libraries:
            self.assertIn("libc6", needs[name])
        for name in nginx:
            self.assertLessEqual({"gbp-provider", "nginx"}, needs[name])
            self.assertTrue(self.find("lib/nginx/modules/ngx_http_gbp_module.so").is_file())
        self.assertEqual(field(self.packages["gbp-provider"], "Conflicts"), "")

    def test_a_module_that_openssl_would_not_use_is_refused(self):
        cpack = [Path(CMAKE).with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", "."]
        for fault, complaint in ("MODULE_DIR=/usr/x", "looks in"), ("OPENSSL_MAJOR=1", "is for"):
            refused = self.run_command(*cpack, "-D", f"CPACK_GBP_{fault}", succeeds=False)
            self.assertIn(complaint, refused.stderr)


def obstacle():
    for tool in "dpkg-shlibdeps", "file", SYSTEM_OPENSSL:
        if not shutil.which(tool):
            return f"no {tool}"
    if "OPENSSL_INCLUDE_DIR:PATH=/usr/include\n" not in (BUILD / "CMakeCache.txt").read_text():
        return "this build is not for the system's OpenSSL"
    return None


if __name__ == "__main__":
    if why := obstacle():
        print(f"skipped: {why}")
        sys.exit(77)
    main()
