"""Unmodified HAProxy and nginx serve from key references."""

import contextlib
import re
import signal
import socket
import sys
import time
import unittest
from pathlib import Path

from deployment import Daemon, Haproxy, Nginx, PausingNginx, Site, obstacle, wait_until
from harness import BACKEND, GBP, main
from tls_clients import Client, Load, connect, expect_success, request


def parts_of_key(site, file):
    """Sixteen bytes of each secret number of an RSA key, in either order, and a line of its PEM."""
    text = site.output_of("openssl", "pkey", "-in", file, "-text", "-noout")
    names = "privateExponent|prime[12]|exponent[12]|coefficient"
    numbers = re.findall(rf"^(?:{names}):\n((?: .*\n)+)", text, re.MULTILINE)
    assert len(numbers) == 6
    parts = [bytes.fromhex(re.sub(r"[\s:]", "", number))[-48:-32] for number in numbers]
    return [*parts, *(part[::-1] for part in parts), file.read_bytes().splitlines()[15]]


def holds_any(pid, parts):
    """Looks in all the memory that the process may write, which is more than a core dump has."""
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            with contextlib.suppress(OSError):  # it has been unmapped meanwhile
                if line.split()[1].startswith("rw") and memory.seek(start):
                    contents = memory.read(end - start)
                    if any(part in contents for part in parts):
                        return True
    return False


class EachServer:
    changes = {}  # noqa: RUF012

    def setUp(self):
        self.site = Site(Path(GBP), BACKEND)
        self.addCleanup(self.site.close)
        self.start_daemon()

    def start_daemon(self):
        self.daemon = Daemon(self.site, ["--keys", self.site.keys])

    def start(self, file):
        env = self.site.with_gbp(precompute="no")
        self.server = self.kind(self.site, file, env, self.changes)
        self.trust(file)

    def trust(self, *files):
        """Python has no gbp, so it cannot read a file that has a reference."""
        self.server.certificate = self.site.subfolder("trusted") / "certificates.pem"
        certificates = (self.site.output_of("openssl", "x509", "-in", file) for file in files)
        self.server.certificate.write_text("".join(certificates))
        self.client = Client(self.server)

    def signatures(self):
        of = ["--socket", self.site.socket]
        return self.site.metric("gbpd_held_signatures_total", of=of)[()]

    def test_it_serves_and_its_memory_has_no_part_of_the_key(self):
        original = self.site.certificate("rsa")
        parts = parts_of_key(self.site, original)
        self.start(self.site.held(original))
        with Load(self.server) as load:
            load.let_pass(100)
            self.assertFalse([pid for pid in self.server.family() if holds_any(pid, parts)])
        self.assertEqual(self.signatures(), len(load.outcomes))
        sessions = self.site.metric("gbpd_clients", of=["--socket", self.site.socket])[()]
        self.assertEqual(sessions > 0, self.kind.pauses)

        self.server.stop()
        self.start(original)
        self.assertTrue(all(holds_any(pid, parts) for pid in self.server.children()))

    def test_no_handshake_fails_while_a_key_is_rotated(self):
        old, new = (self.site.held(self.site.certificate(kind)) for kind in ("ecdsa", "rsa"))
        served = old.with_name("served.pem")
        served.write_text(old.read_text())
        self.start(served)
        self.trust(old, new)
        with Load(self.server) as load:
            load.let_pass(20)
            served.write_text(new.read_text())
            self.server.process.send_signal(self.server.reload_signal)
            self.site.key_command("retire", old)
            load.let_pass(20)
        self.assertEqual(self.site.key_command("list").count(" retired "), 1)

    def test_no_handshake_fails_while_the_daemon_restarts(self):
        self.start(self.site.held(self.site.certificate("ecdsa")))
        with Load(self.server) as load:
            for how in signal.SIGKILL, signal.SIGTERM:
                load.let_pass(40)
                self.daemon.process.send_signal(how)
                self.daemon.process.wait()
                time.sleep(0.3)
                self.start_daemon()
            load.let_pass(40)
            self.daemon.process.send_signal(signal.SIGUSR2)
            load.let_pass(200)

    def test_handshakes_fail_with_a_reason_while_the_daemon_stays_away(self):
        self.start(self.site.held(self.site.certificate("ecdsa")))
        established = self.client.context.wrap_socket(
            connect(self.server), server_hostname="localhost"
        )
        self.addCleanup(established.close)
        self.daemon.stop()
        with self.client.say_hello() as waiting:
            if self.kind.pauses:
                established.sendall(request("/health"))
                expect_success(established)
                waiting.setblocking(False)
                self.assertRaises(BlockingIOError, waiting.recv, 1, socket.MSG_PEEK)
            self.assertRaises(OSError, self.client.visit)
        self.assertIn("gbpd is not listening", self.server.output())
        self.start_daemon()
        wait_until(self.can_visit, "it serves again")

    def can_visit(self):
        with contextlib.suppress(OSError):
            self.client.visit()
            return True
        return False

    def test_without_gbp_it_refuses_to_start(self):
        file = self.site.held(self.site.certificate("ecdsa"))
        with self.assertRaisesRegex(RuntimeError, "(?i)private key|certificate key"):
            self.kind(self.site, file)


ONE_WORKER = {"worker_processes 4;": "worker_processes 1;"}


class HaproxyTest(EachServer, unittest.TestCase):
    kind = Haproxy


class NginxTest(EachServer, unittest.TestCase):
    kind = Nginx
    changes = ONE_WORKER


class PausingNginxTest(EachServer, unittest.TestCase):
    kind = PausingNginx
    changes = ONE_WORKER


if __name__ == "__main__":
    if reason := obstacle("haproxy") or PausingNginx.obstacle(Path(GBP)):
        print(f"skipped: {reason}")
        sys.exit(77)
    main()
