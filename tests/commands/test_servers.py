"""Unmodified HAProxy and nginx with gbpd, from the configurations in deploy/."""

import contextlib
import os
import re
import resource
import signal
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deployment import PATIENCE, Daemon, Haproxy, Nginx, Site, obstacle, wait_until
from harness import BACKEND, GBP, main
from tls_clients import Client, Load, expect_success, request, reset

KEYS = ("x25519_keygen", "stock")
NONCES = ("p256_sign", "stock")
ECDSA_SIGNATURES = ("p256_sign", "backend")
DERIVATIONS = ("x25519_derive", "backend")
RSA_SIGNATURES = ("rsa2048_private", "backend")

# Left to itself, the provider would keep so light a load on the CPU.
PAUSING = {"offload": "always"}
# So that a busy machine sends nothing to the CPU.
NO_DEADLINE = {"deadline": "3600s"}
CROWD = 16
NAMES = 64


def timers_of(server):
    """HAProxy has one for each open connection that has paused."""
    count = 0
    for worker in server.children():
        for descriptor in Path(f"/proc/{worker}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += "timerfd" in os.readlink(descriptor)
    return count


class ServerTest(unittest.TestCase):
    def setUp(self):
        self.site = Site(Path(GBP), BACKEND)
        self.addCleanup(self.site.close)
        self.daemon = Daemon(self.site)

    def start(self, key="ecdsa", changes=None, **settings):
        env = self.site.with_gbp(**settings)
        self.server = self.kind(self.site, self.site.certificate(key), env, changes or {})
        self.client = Client(self.server)

    def daemon_metric(self, name, *labels):
        arguments = ["--socket", self.site.socket, *self.server.family()]
        return self.site.metric(name, *labels, of=arguments)

    def wait_until_served(self, *series):
        """Under a load: until each of the workers has counted more in each of these series."""
        server = self.server
        before = {worker: server.operations(worker) for worker in server.children()}
        server.wait_until(
            lambda: all(set(series) <= set(server.operations(w) - before[w]) for w in before),
            f"each worker counts {series}",
        )

    def warm_up(self, *series):
        with Load(self.server):
            self.wait_until_served(*series)

    @contextlib.contextmanager
    def daemon_stopped(self):
        """Requests stay unanswered, until its clients give it up after two seconds."""
        self.daemon.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.daemon.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def kill_daemon(self):
        self.daemon.process.kill()
        self.daemon.process.wait()


class EitherServer:
    """With `settings`, the daemon's work shows in the series `served`."""

    def test_shipped_settings_draw_on_the_daemons_stock_without_privileges(self):
        self.start()
        self.warm_up(KEYS)
        used = self.server.operations()
        made = self.daemon_metric("gbpd_operations_total", "op")
        self.assertGreaterEqual(made[KEYS[:1]], used[KEYS], made)
        self.assertEqual(used[NONCES], 0)
        for worker in self.server.children():
            self.assertRegex(Path(f"/proc/{worker}/status").read_text(), r"Uid:(\t[1-9]\d*){4}")

    def test_nonces_come_from_stock_if_that_is_asked_for(self):
        self.start(precompute_nonces_unsafe_if_cloned="yes")
        self.warm_up(KEYS, NONCES)

    def test_twenty_reloads_under_load(self):
        self.start(**self.settings)
        with Load(self.server) as load:
            self.wait_until_served(*self.served)
            clients = self.daemon_metric("gbpd_clients")[()]
            self.assertGreaterEqual(clients, self.server.worker_count)
            for _ in range(20):
                self.server.reload()
                load.let_pass(20)
            self.wait_until_served(*self.served)
        wait_until(
            lambda: self.daemon_metric("gbpd_clients")[()] <= clients,
            "the daemon has let the old workers go",
        )

    def test_clients_that_reset_harm_nobody_else(self):
        self.start(**self.settings)
        workers = self.server.children()
        with Load(self.server):
            self.wait_until_served(*self.served)
            for _ in range(50):
                reset(self.client.say_hello(length=100))
                reset(self.client.say_hello())
                answered = self.client.say_hello()
                self.assertTrue(answered.recv(1))
                reset(answered)
            self.wait_until_served(*self.served)
        self.assertEqual(self.server.children(), workers)

    def test_the_daemon_is_killed_and_restarted_under_load(self):
        self.start(**self.settings)
        workers = self.server.children()
        with Load(self.server):
            self.wait_until_served(*self.served)
            self.kill_daemon()
            self.wait_until_served(("x25519_keygen", "cpu"), ("x25519_derive", "cpu"))

            self.daemon = Daemon(self.site)
            self.wait_until_served(*self.served)
            self.assertTrue(self.daemon_metric("gbpd_operations_total", "op"))
            self.assertEqual(self.server.children(), workers)

            # The master's own connection was to the first daemon.
            self.server.reload()
            self.wait_until_served(*self.served)

    def test_the_server_starts_before_the_daemon(self):
        self.daemon.stop()
        self.start(**self.settings)
        with Load(self.server) as load:
            load.let_pass(20)
            self.daemon = Daemon(self.site)
            self.wait_until_served(*self.served)


class NginxTest(EitherServer, ServerTest):
    kind = Nginx
    settings = NO_DEADLINE
    served = (KEYS,)

    def test_it_never_waits_for_the_daemon(self):
        self.start("rsa", stock_memory="128K", **NO_DEADLINE)
        self.warm_up(KEYS)
        with self.daemon_stopped(), Load(self.server):
            self.wait_until_served(("x25519_keygen", "cpu"))
        self.assertNotIn("backend", {path for _, path in self.server.operations()})
        why = self.site.metric(
            "gbp_cpu_operations_total", "op", "reason", of=self.server.children()
        )
        self.assertEqual(
            {series for series in why if series[0] != "x25519_keygen"},
            {("x25519_derive", "cannot_pause"), ("rsa2048_private", "cannot_pause")},
        )


class HaproxyTest(EitherServer, ServerTest):
    kind = Haproxy
    settings = PAUSING
    served = (KEYS, ECDSA_SIGNATURES, DERIVATIONS)

    def wait_for_timers(self, count):
        self.server.wait_until(lambda: timers_of(self.server) == count, f"it has {count} timers")

    def start_pausing(self, *arguments, **settings):
        self.start(*arguments, **PAUSING, **NO_DEADLINE, **settings)
        self.warm_up(DERIVATIONS)
        self.wait_for_timers(0)

    def test_the_daemon_signs_for_a_worker_that_is_confined(self):
        self.start_pausing("rsa")
        before = self.server.operations()
        for _ in range(CROWD):
            self.client.visit()
        counts = self.server.operations() - before
        made = self.daemon_metric("gbpd_operations_total", "op")
        for series in (DERIVATIONS, RSA_SIGNATURES):
            self.assertEqual(counts[series], CROWD)
            self.assertGreaterEqual(made[series[:1]], CROWD)
        (worker,) = self.server.children()
        self.assertTrue(os.path.samefile(f"/proc/{worker}/root", self.site.chroot))
        self.assertRegex(Path(f"/proc/{worker}/limits").read_text(), r"Max processes +0 +0 ")

    def test_paused_handshakes_outlive_the_daemon(self):
        self.start("rsa", **PAUSING, deadline="2s")
        self.warm_up(DERIVATIONS)
        self.wait_for_timers(0)
        with ThreadPoolExecutor(CROWD) as pool, self.daemon_stopped():
            visits = [pool.submit(self.client.visit) for _ in range(CROWD)]
            wait_until(
                lambda: timers_of(self.server) + sum(visit.done() for visit in visits) >= CROWD,
                "the handshakes have paused",
            )
            self.kill_daemon()
        for visit in visits:
            visit.result()

    def test_a_reset_during_a_pause_leaks_no_descriptor(self):
        self.start_pausing()
        with self.daemon_stopped():
            paused = [self.client.say_hello() for _ in range(CROWD)]
            self.wait_for_timers(CROWD)
            for connection in paused:
                reset(connection)
            self.wait_for_timers(0)
        abandoned = self.site.metric("gbp_abandoned_jobs_total", of=self.server.children())
        self.assertEqual(abandoned[()], CROWD)
        self.warm_up(DERIVATIONS)

    def test_the_shipped_limits_hold_a_full_frontend(self):
        full = 1000
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.start_pausing()
        self.assertIn(f"maxconn {full}\n", self.server.configuration.read_text())
        self.server.upstream.settimeout(PATIENCE)
        keep = self.site.enter_context
        pairs = []
        for _ in range(full):
            near = keep(self.client.begin_handshake())
            near.sendall(request("/"))
            pairs.append((near, keep(self.server.upstream.accept()[0])))
        self.assertGreater(timers_of(self.server), full // 2)

        one_too_many = keep(self.client.say_hello())
        for near, far in pairs:
            far.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            expect_success(near)
        self.assertTrue(one_too_many.recv(1))

    def test_a_table_of_descriptors_that_is_smaller_than_the_limit_may_fill_up(self):
        full = 100
        limits = {"maxconn 2000": f"maxconn {full}", "maxconn 1000": f"maxconn {full}"}
        self.start_pausing("ecdsa", limits)
        workers = self.server.children()
        with contextlib.ExitStack() as connections:
            for _ in range(full):
                with contextlib.suppress(OSError):  # HAProxy refuses what it has no room for
                    connections.enter_context(self.client.begin_handshake()).sendall(request("/"))
            self.assertGreater(timers_of(self.server), 0)
            why = self.site.metric("gbp_cpu_operations_total", "reason", of=workers)
            self.assertGreater(why["no_descriptor",], 0)
        self.assertEqual(self.server.children(), workers)

    def test_pausing_comes_back_after_many_hang_ups(self):
        self.start_pausing(max_abandoned="300")
        workers = self.server.children()

        def faults():
            """Of each series, whatever its value."""
            text = self.site.output_of(GBP, "stats", *workers)
            return set(re.findall(r'^gbp_device_healthy.*fault="(\w+)"', text, re.MULTILINE))

        while "abandoned_jobs" not in faults():
            with self.daemon_stopped():
                for connection in [self.client.say_hello() for _ in range(100)]:
                    time.sleep(0.002)
                    reset(connection)
        self.warm_up(DERIVATIONS)
        wait_until(lambda: faults() == {"none"}, "it is healthy again")

    def generating_certificates(self, key):
        """The changes to the configuration for a new authority with that kind of key."""
        self.authority = self.site.certificate(key)
        return {
            " ssl crt ": f" ssl generate-certificates ca-sign-file {self.authority} crt ",
            # HAProxy 2.6 otherwise fails each new name's first handshake, even without gbp.
            "\nglobal\n": "\nglobal\n    tune.ssl.default-dh-param 2048\n",
        }

    def visit_new_names(self):
        """Returns what the worker counted meanwhile."""
        client = Client(self.server, authority=self.authority)
        before = self.server.operations()
        with ThreadPoolExecutor(CROWD) as pool:
            list(pool.map(client.visit, (f"{n}.localhost" for n in range(NAMES))))
        return self.server.operations() - before

    def check_generate_certificates(self, authority, operation):
        """HAProxy signs under a lock. If that paused, its thread's next handshake would spin."""
        one_thread = {"    master-worker\n": "    master-worker\n    nbthread 1\n"}
        self.start_pausing("rsa", self.generating_certificates(authority) | one_thread)
        workers = self.server.children()
        counts = self.visit_new_names()
        self.assertEqual(counts[DERIVATIONS], NAMES)
        self.assertGreaterEqual(counts[operation, "backend"], NAMES)
        self.assertEqual(self.server.children(), workers)

    def test_generate_certificates_works_with_an_rsa_authority(self):
        self.check_generate_certificates("rsa", "rsa2048_private")

    def test_generate_certificates_works_with_an_ecdsa_authority(self):
        self.check_generate_certificates("ecdsa", "p256_sign")


if __name__ == "__main__":
    if reason := obstacle("haproxy") or obstacle("nginx"):
        print(f"skipped: {reason}")
        sys.exit(77)
    main()
