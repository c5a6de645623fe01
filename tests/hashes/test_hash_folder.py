"""The example that GBP_TEST_EXAMPLE names, against the real sha256sum."""

import contextlib
import os
import pty
import random
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

EXAMPLE = os.path.abspath(os.environ["GBP_TEST_EXAMPLE"])
KIB, MIB = 1 << 10, 1 << 20


class HashFolder(unittest.TestCase):
    def setUp(self):
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.random = random.Random(2718)
        (self.top / "in").mkdir()

    def write(self, name, size=3):
        path = self.top / "in" / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.random.randbytes(size))
        return b"in/" + name

    def run_as_sha256sum(self, program, arguments, locale, **options):
        """Both take the start of their messages from the name that they are called by."""
        run = subprocess.run(
            ["sha256sum", *arguments],
            executable=program,
            cwd=self.top,
            env={**os.environ, "LC_ALL": locale},
            check=False,
            **{"input": b"abc", "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )
        return run.returncode, run.stdout, run.stderr

    def compare(self, arguments, files, status=0, locale="C.UTF-8", **options):
        found = self.run_as_sha256sum(EXAMPLE, arguments, locale, **options)
        expected = self.run_as_sha256sum("sha256sum", files, locale, **options)
        self.assertEqual(found[2].splitlines(), expected[2].splitlines())
        self.assertEqual(found, expected)
        self.assertEqual(found[0], status)

    def test_files_of_every_size_come_in_the_order_of_their_paths(self):
        sizes = [0, 1, 55, 56, 64, 64 * KIB, 64 * KIB + 1, MIB - 1, MIB, 2 * MIB, 16 * MIB + 1]
        files = [self.write(b"%d" % size, size) for size in sizes]
        files += [self.write(name) for name in (b"a.b", b"a/b", b"a/c/d", b"a0", b".x", b"\xff")]
        files += [self.write(b"many/%d" % i, i) for i in range(1000)]
        (self.top / "in/empty").mkdir()
        self.compare(["in"], sorted(files))

    def test_a_folder_of_more_names_than_are_held_at_once(self):
        sources = [self.top / os.fsdecode(self.write(b"%d" % i, i)) for i in range(8)]
        for i in range(8, 65540):
            os.link(sources[i % 8], self.top / f"in/{i}")
        files = sorted(b"in/%d" % i for i in range(65540))
        self.compare(["in/"], files)

    def test_odd_names_are_escaped(self):
        names = [b"a%cb" % byte for byte in range(1, 256) if byte != ord("/")]
        files = [self.write(name) for name in [*names, b"\\\n\r\\", "é€".encode()]]
        self.compare(["in"], sorted(files))

    def test_odd_names_are_quoted_in_messages(self):
        letters = [bytes([byte]) for byte in range(1, 256) if byte not in b"-./"]
        letters += [c.encode() for c in "é€\u0085"]
        forms = (b"%b", b"%bx", b"x%b", b"%b'x", b"x'%by", b"\n%b\1y")
        names = [b"", *(form % letter for form in forms for letter in letters)]
        for locale in ("C", "C.UTF-8"):
            self.compare(names, names, status=1, locale=locale)

    def test_links_are_followed_to_files_alone(self):
        files = [self.write(b"file"), b"in/link", b"in/loop", b"in/nowhere"]
        for name, target in (("link", "file"), ("loop", "loop"), ("nowhere", "x"), ("up", "..")):
            (self.top / "in" / name).symlink_to(target)
        os.mkfifo(self.top / "in/pipe")
        self.compare(["in"], files, status=1)

    def test_what_may_not_be_read_is_reported_and_the_rest_is_hashed(self):
        files = [self.write(name) for name in (b"a", b"b", b"c/d", b"e")]
        files[2] = b"in/c"
        for name in ("in/b", "in/c"):
            (self.top / name).chmod(0)
        self.addCleanup((self.top / "in/c").chmod, 0o700)
        if os.geteuid() != 0:
            self.compare(["in"], files, status=1)
            return
        # Root reads anything, unless it gives up the right to.
        if not shutil.which("setpriv"):
            self.skipTest("root, and no setpriv")
        outputs = []
        for program, arguments in ((EXAMPLE, ["in"]), ("sha256sum", files)):
            command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", program]
            run = subprocess.run(
                [*command, *arguments], cwd=self.top, capture_output=True, text=True, check=False
            )
            if run.stderr.startswith("setpriv"):
                self.skipTest(run.stderr)
            outputs.append((run.returncode, run.stdout, run.stderr.replace(program, "")))
        self.assertEqual(*outputs)
        self.assertEqual(outputs[0][2].count("Permission denied"), 2)

    def test_named_files_and_the_standard_input(self):
        files = [self.write(b"z"), "-", "/dev/null", "-", self.write(b"a")]
        self.compare(files, files, input=self.random.randbytes(MIB + 5))

    def test_a_full_disk_is_an_error(self):
        self.write(b"a")
        with open("/dev/full", "wb") as full:
            status, _, message = self.run_as_sha256sum(EXAMPLE, ["in"], "C", stdout=full)
        self.assertEqual((status, message), (1, b"sha256sum: write error\n"))

    def test_a_large_file_is_never_held_whole(self):
        def peak(size):
            with open(self.top / "in/sparse", "wb") as file:
                file.truncate(size)
            with subprocess.Popen([EXAMPLE, self.top], stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            return usage.ru_maxrss * KIB

        self.assertLess(peak(160 * MIB) - peak(2 * MIB), 16 * MIB)

    def test_a_terminal_gets_a_bar_which_is_then_erased(self):
        files = [self.write(b"a"), self.write(b"b")]
        screen, terminal = pty.openpty()
        found = self.run_as_sha256sum(EXAMPLE, ["in"], "C", stderr=terminal)
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):
            while piece := reader.read(4096):
                shown += piece
        self.assertRegex(shown, rb"^(\r\[[#-]{25}\] \d+%  \d/\d files  0/0 MiB\033\[K)+\r\033\[K$")
        self.assertEqual(found[:2], self.run_as_sha256sum("sha256sum", files, "C")[:2])

    def test_no_argument_gives_the_usage(self):
        status, output, message = self.run_as_sha256sum(EXAMPLE, [], "C")
        self.assertEqual((status, output), (2, b""))
        self.assertIn(b"usage: hash_folder", message)


if __name__ == "__main__":
    version = subprocess.getoutput("sha256sum --version").partition("\n")[0]
    if "GNU coreutils) 9." not in version:  # earlier ones leave a carriage return as it is
        print("skipped: needs the sha256sum of GNU coreutils 9, not", version)
        sys.exit(77)
    unittest.main()
