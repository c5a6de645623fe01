"""Two front ends with nginx and two key hosts, each in a network namespace that the test makes.

Each front end has a link to each key host, and its clients run inside its namespace. So the test
touches no network but its own.
"""

import contextlib
import ctypes
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import unittest
from collections import deque
from pathlib import Path

from authority import Authority
from deployment import DAEMON_USER, Daemon, Nginx, PausingNginx, Service, Site, obstacle, wait_until
from harness import GBP, main
from tls_clients import Client, Load

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)
PORT = 7443
GATEWAY_USER = "sys"  # an account that every system has


def ip(*arguments):
    subprocess.run(["ip", *map(str, arguments)], check=True)


class Namespace:
    """It lasts as long as this object's descriptor, so nothing is left if the test is killed."""

    def __init__(self, stack):
        with self.restoring():
            assert LIBC.unshare(CLONE_NEWNET) == 0, os.strerror(ctypes.get_errno())
            self.descriptor = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
            ip("link", "set", "lo", "up")
        stack.callback(os.close, self.descriptor)
        self.path = f"/proc/{os.getpid()}/fd/{self.descriptor}"

    @staticmethod
    @contextlib.contextmanager
    def restoring():
        with open("/proc/thread-self/ns/net", "rb") as earlier:
            try:
                yield
            finally:
                assert LIBC.setns(earlier.fileno(), CLONE_NEWNET) == 0

    @contextlib.contextmanager
    def entered(self):
        """The sockets, threads and processes that this thread makes meanwhile are in it."""
        with self.restoring():
            assert LIBC.setns(self.descriptor, CLONE_NEWNET) == 0
            yield

    def link(self, name, address, other, other_name, other_address):
        with self.entered():
            ip("link", "add", name, "type", "veth", "peer", other_name, "netns", other.path)
        for side, device, own, peer in (
            (self, name, address, other_address),
            (other, other_name, other_address, address),
        ):
            with side.entered():
                ip("address", "add", own, "peer", peer, "dev", device)
                ip("link", "set", device, "up")


class Relay(threading.Thread):
    """Passes connections on to a gateway, and holds each piece back for `delay` seconds."""

    def __init__(self, address, target):
        super().__init__(daemon=True)
        self.listener, self.target = socket.create_server(address), target
        self.delay, self.is_ending = 0, False
        self.start()

    def run(self):
        peers, held = {}, deque()
        while not self.is_ending:
            wait = max(held[0][0] - time.monotonic(), 0) if held else 0.1
            for ready in select.select([self.listener, *peers], [], [], wait)[0]:
                with contextlib.suppress(OSError):
                    if ready is self.listener:
                        near = ready.accept()[0]
                        far = socket.create_connection(self.target)
                        peers |= {near: far, far: near}
                        continue
                    piece = b""
                    with contextlib.suppress(OSError):
                        piece = ready.recv(1 << 16)
                    held.append((time.monotonic() + self.delay, peers[ready], piece))
                    if not piece:
                        del peers[ready]
            while held and held[0][0] <= time.monotonic():
                _, to, piece = held.popleft()
                with contextlib.suppress(OSError):
                    to.sendall(piece) if piece else to.shutdown(socket.SHUT_RDWR)
        for connection in self.listener, *peers:
            connection.close()

    def close(self):
        self.is_ending = True
        self.join()


class Machine:
    def __init__(self, stack, address):
        self.network, self.address = Namespace(stack), address
        self.site = stack.enter_context(Site(Path(GBP), "auto"))

    def metric(self, name, *labels):
        return self.site.metric(name, *labels, of=["--socket", self.site.socket])


class KeyHost(Machine):
    def start(self, authority):
        self.authority = authority
        self.certify()
        self.start_daemon()
        self.start_gateway()

    def certify(self, **options):
        self.tls = self.authority.issue(self.address, f"IP:{self.address}", **options)

    def start_daemon(self):
        with self.network.entered():
            self.daemon = Daemon(
                self.site, ["--keys", self.site.keys, "--gateway-user", GATEWAY_USER]
            )

    def start_gateway(self):
        program = shutil.copy(GBP + "-gateway", self.site.subfolder("bin"))
        user = "setpriv", "--reuid", GATEWAY_USER, "--regid", self.site.group, "--clear-groups"
        addresses = "--listen", f"{self.address}:{PORT}", "--socket", self.site.socket
        with self.network.entered():
            env = {"GBP_DAEMON_USER": DAEMON_USER}
            self.gateway = Service(self.site, [*user, program, *addresses, *self.tls], env)
        self.gateway.wait_until(lambda: "listening on" in self.gateway.output(), "it listens")

    def signatures(self):
        return self.metric("gbpd_held_signatures_total")[()]


class FrontEnd(Machine):
    def start_daemon(self, hosts, tls, port=PORT):
        upstream = ",".join(f"{host.address}:{port}" for host in hosts)
        with self.network.entered():
            self.daemon = Daemon(self.site, ["--upstream", upstream, *tls])

    def start_nginx(self, kind, served, certificate):
        with self.network.entered():
            env = self.site.with_gbp(precompute="no")
            self.nginx = kind(
                self.site, served, env, {"worker_processes 4;": "worker_processes 1;"}
            )
        self.nginx.certificate = certificate

    def ready_hosts(self):
        return self.metric("gbpd_upstream_ready")[()]

    def can_serve(self):
        with self.network.entered(), contextlib.suppress(OSError):
            Client(self.nginx).visit()
            return True
        return False


class FleetTest(unittest.TestCase):
    def setUp(self):
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.hosts = [KeyHost(self.stack, f"10.0.1.{n}") for n in (1, 2)]
        self.fronts = [FrontEnd(self.stack, f"10.0.2.{n}") for n in (1, 2)]
        for f, front in enumerate(self.fronts):
            for h, host in enumerate(self.hosts):
                front.network.link(
                    f"host{h}", front.address, host.network, f"front{f}", host.address
                )

        site = self.hosts[0].site
        self.authority = Authority(site.subfolder("ours"))
        self.authority.certificate.chmod(0o644)
        for host in self.hosts:
            host.start(self.authority)
        original = site.certificate("rsa")
        clients = [word for n in range(2) for word in ("--allow-remote", f"front{n}")]
        served = site.held(original, *clients)
        self.hosts[1].site.held(original, *clients)
        for n, (front, kind) in enumerate(zip(self.fronts, (PausingNginx, Nginx), strict=True)):
            front.start_daemon(self.hosts, self.authority.issue(f"front{n}", f"DNS:front{n}"))
            front.start_nginx(kind, served, original)
        self.wait_for_ready_hosts(2)

    def wait_for_ready_hosts(self, count):
        wait_until(
            lambda: all(front.ready_hosts() == count for front in self.fronts),
            f"{count} key hosts are ready",
        )

    @contextlib.contextmanager
    def load(self):
        """No handshake may fail meanwhile, on either front end."""
        with contextlib.ExitStack() as loads:
            self.loads = []
            for front in self.fronts:
                with front.network.entered():
                    self.loads.append(loads.enter_context(Load(front.nginx)))
            self.expect_signatures_from(*self.hosts)
            yield

    def expect_signatures_from(self, *hosts):
        before = [host.signatures() for host in hosts]
        for load in self.loads:
            load.let_pass(20)
        wait_until(
            lambda: all(host.signatures() > n for host, n in zip(hosts, before, strict=True))
        )

    @contextlib.contextmanager
    def one_host_is_out(self):
        """Afterwards, both must serve again."""
        yield
        self.wait_for_ready_hosts(2)
        self.expect_signatures_from(*self.hosts)

    def expect_failover(self):
        self.wait_for_ready_hosts(1)
        self.expect_signatures_from(self.hosts[1])

    def test_no_handshake_fails_while_a_key_host_is_killed_hangs_or_is_cut_off(self):
        host = self.hosts[0]
        with self.load():
            for service, start in (("gateway", host.start_gateway), ("daemon", host.start_daemon)):
                with self.subTest(killed=service), self.one_host_is_out():
                    getattr(host, service).process.kill()
                    self.expect_failover()
                    start()
                with self.subTest(hangs=service), self.one_host_is_out():
                    getattr(host, service).process.send_signal(signal.SIGSTOP)
                    self.expect_failover()
                    getattr(host, service).process.send_signal(signal.SIGCONT)

            # Packets vanish without an error, as they do in a real partition.
            with self.subTest("partition"), self.one_host_is_out(), host.network.entered():
                for front in self.fronts:
                    ip("rule", "add", "blackhole", "to", front.address)
                self.expect_failover()
                for front in self.fronts:
                    ip("rule", "delete", "blackhole", "to", front.address)

    def test_no_handshake_fails_with_added_delay(self):
        relays = []
        for host in self.hosts:
            with host.network.entered():
                relays.append(Relay((host.address, PORT + 1), (host.address, PORT)))
            self.stack.callback(relays[-1].close)
        for n, front in enumerate(self.fronts):
            front.daemon.stop()
            front.start_daemon(
                self.hosts, self.authority.issue(f"front{n}", f"DNS:front{n}"), PORT + 1
            )
        with self.load():
            for relay in relays:
                relay.delay = 0.02
            self.expect_signatures_from(*self.hosts)
            relays[0].delay = 0.4  # which is beyond a first attempt's deadline
            wait_until(
                lambda: all(front.metric("gbpd_upstream_failures_total") for front in self.fronts)
            )

    def test_a_key_host_with_an_expired_or_a_strangers_certificate_is_not_used(self):
        host = self.hosts[0]
        stranger = Authority(host.site.subfolder("theirs"))
        with self.load():
            for issuer, days in (self.authority, -1), (stranger, 1):
                host.gateway.stop()
                host.tls = issuer.issue("bad", f"IP:{host.address}", days, trusting=self.authority)
                host.start_gateway()
                self.expect_failover()
                before = host.signatures()
                time.sleep(1.5)  # each front end tries it again meanwhile
                self.expect_failover()
                self.assertEqual(host.signatures(), before)

    def test_a_front_end_needs_a_valid_certificate_that_the_key_lists(self):
        front = self.fronts[0]
        stranger = Authority(front.site.subfolder("theirs"))
        for tls, reason in (
            (stranger.issue("a", "DNS:front0", trusting=self.authority), "cannot reach a key host"),
            (self.authority.issue("b", "DNS:unlisted"), "does not list this client's certificate"),
            (self.authority.issue("c", "DNS:front0", days=-1), "cannot reach a key host"),
        ):
            front.daemon.stop()
            front.start_daemon(self.hosts, tls)
            logged = len(front.nginx.output())
            self.assertFalse(front.can_serve())
            # nginx logs the failure only after it has sent the client its alert.
            wait_until(
                lambda r=reason, n=logged: r in front.nginx.output()[n:], f"it logs: {reason}"
            )
        self.assertIn("has expired", front.daemon.output())
        self.assertEqual([host.signatures() for host in self.hosts], [0, 0])

        self.authority.issue("c", "DNS:front0")
        wait_until(front.can_serve, "the renewed certificate is in use")


def why_not():
    if reason := PausingNginx.obstacle(Path(GBP)) or obstacle("ip"):
        return reason
    probe = ["unshare", "--net", "ip", "link", "add", "type", "veth"]
    is_refused = subprocess.run(probe, capture_output=True, check=False).returncode != 0
    return "needs the right to make network namespaces" if is_refused else None


if __name__ == "__main__":
    if reason := why_not():
        print(f"skipped: {reason}")
        sys.exit(77)
    main()
