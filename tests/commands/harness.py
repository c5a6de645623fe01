"""Runs the real `gbp` and `openssl` commands.

GBP_TEST_PROGRAM names the first, GBP_TEST_OPENSSL the second, and GBP_TEST_BACKEND the back end.
"""

import contextlib
import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

GBP = os.path.abspath(os.environ["GBP_TEST_PROGRAM"])
GBPD = GBP + "d"
OPENSSL = shutil.which(os.environ.get("GBP_TEST_OPENSSL", "openssl"))
BACKEND = os.environ.get("GBP_TEST_BACKEND", "host")
WITH_GBP = (GBP, "run", "--", OPENSSL)
STRICT = {"GBP_OFFLOAD": "always", "GBP_FALLBACK": "no"}


def parse_counters(text):
    pattern = r'^gbp_operations_total\{op="(\w+)",path="(\w+)",pid="\d+"\} (\d+)$'
    return {(op, path): int(n) for op, path, n in re.findall(pattern, text, re.MULTILINE)}


class NoBackend(Exception):
    """gbpd wants a card, and has none."""


@contextlib.contextmanager
def running_daemon(socket, *arguments, before=(), **options):
    """A gbpd that is listening, started by the command `before`. Raises NoBackend."""
    command = [*before, GBPD, "--socket", socket, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            line = process.stderr.readline()
            while re.search("so a client gets no more|passed over|this machine has no", line):
                line = process.stderr.readline()
            if "no usable" in line or "this build has no" in line:
                raise NoBackend(line.strip())
            assert "listening on" in line, line
            yield process
        finally:
            process.kill()


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("GBP_", "OPENSSL_"))}
        # `gbp run` writes nothing below a folder that others may write to, such as /tmp.
        state = tempfile.TemporaryDirectory(dir="/run" if os.geteuid() == 0 else Path.home())
        self.addCleanup(state.cleanup)
        self.state_home = Path(state.name)
        self.env.update(TMPDIR=folder.name, XDG_STATE_HOME=state.name, GBP_BACKEND=BACKEND)
        self.env["GBP_SOCKET"] = os.path.join(folder.name, "gbpd.sock")  # never the machine's own

    def run_command(self, *command, succeeds=True, stdin="", **env):
        result = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            env=self.env | env,
            cwd=self.folder,
            timeout=480,
            check=False,
        )
        if succeeds is not None:
            self.assertEqual(result.returncode == 0, succeeds, result.stdout + result.stderr)
        return result

    def openssl(self, arguments, **options):
        return self.run_command(OPENSSL, *arguments.split(), **options)

    def with_gbp(self, arguments, **options):
        return self.run_command(GBP, "run", "--", OPENSSL, *arguments.split(), **options)

    def counters(self, pid):
        return parse_counters(self.run_command(GBP, "stats", str(pid)).stdout)

    def used(self, pid):
        """The counters that are not zero. A process that is still starting has none."""
        stats = subprocess.run(
            [GBP, "stats", str(pid)], capture_output=True, text=True, check=False
        )
        return {series: n for series, n in parse_counters(stats.stdout).items() if n}

    def counted(self, arguments, *expected):
        """Runs openssl with gbp until just these series have counts, and returns its output.

        Counters vanish with their process, so a full pipe holds it at its first output.
        """
        reader, writer = os.pipe()
        filler = os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
        command = [GBP, "run", "--", "stdbuf", "-o0", OPENSSL, *arguments.split()]
        with (
            subprocess.Popen(
                command,
                stdout=writer,
                stderr=subprocess.PIPE,
                env=self.env | STRICT,
                cwd=self.folder,
            ) as process,
            open(reader, "rb") as output,
        ):
            os.close(writer)
            limit = time.monotonic() + 20
            seen = set()
            while seen != set(expected) and process.poll() is None and time.monotonic() < limit:
                time.sleep(0.01)
                seen = set(self.used(process.pid))
            text = output.read()[filler:]
            complaint = process.stderr.read().decode()
        self.assertEqual(
            (process.returncode, seen), (0, set(expected)), f"{arguments}\n{complaint}"
        )
        return text

    def read(self, name):
        return (self.folder / name).read_bytes()

    def assert_as_unmodified(self, arguments, *series):
        """Returns the output, which must be the same with gbp as without."""
        self.openssl(f"{arguments} -out expected")
        self.assertEqual(self.counted(arguments, *series), self.read("expected"))
        return self.read("expected")

    @contextlib.contextmanager
    def background(self, *command, **env):
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=self.env | env,
            cwd=self.folder,
        ) as process:
            try:
                yield process
            finally:
                process.kill()


class TlsTest(CommandTest):
    """s_server, with the folder's key.pem and cert.pem, and s_client."""

    @contextlib.contextmanager
    def server(self, command, options, **env):
        arguments = f"s_server -rev -accept 127.0.0.1:0 -key key.pem -cert cert.pem {options}"
        with self.background(*command, *arguments.split(), **env) as process:
            self.address = next(line for line in process.stdout if "ACCEPT" in line).split()[1]
            yield process

    @contextlib.contextmanager
    def client(self, command, options, **env):
        """Yields a client whose connection has carried a line there and back."""
        arguments = f"s_client -brief -connect {self.address} {options}"
        with self.background(*command, *arguments.split(), **env) as process:
            process.stdin.write("hello\n")
            process.stdin.flush()
            self.report = ""
            for line in process.stdout:
                self.report += line
                if line == "olleh\n":
                    break
            self.assertIn("olleh", self.report)
            yield process

    def assert_did(self, process, operations):
        self.assertEqual(self.used(process.pid), dict.fromkeys(operations.items(), 1))


def main():
    """Exits with CTest's code for a skip if the OpenSSL or the card is missing."""
    if OPENSSL is None:
        print("skipped: no such openssl command; GBP_OPENSSL35 names the prefix of OpenSSL 3.5")
        sys.exit(77)
    if BACKEND != "host":
        probe = [GBP, "run", "--", OPENSSL, "genpkey", "-algorithm", "X25519"]
        env = os.environ | STRICT | {"GBP_BACKEND": BACKEND}
        complaint = subprocess.run(
            probe, capture_output=True, text=True, env=env, check=False
        ).stderr
        if absence := re.search(r"no usable device.*?\)|this build has no \w+ back end", complaint):
            print(f"skipped: {absence[0]}")
            sys.exit(77)
    unittest.main()
