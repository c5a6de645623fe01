"""The gbpd command: starting, stopping, who may connect, and its counters."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import unittest
from contextlib import ExitStack
from pathlib import Path

from deployment import wait_until
from harness import (
    BACKEND,
    GBP,
    GBPD,
    OPENSSL,
    STRICT,
    CommandTest,
    main,
    running_daemon,
)

# Numbers that need no entry in the system's files.
DAEMON, MEMBER, STRANGER, GROUP = 64001, 64002, 64003, 64004


PID_NAMESPACE = "unshare", "--pid", "--kill-child"


def has_pid_namespaces():
    probe = subprocess.run([*PID_NAMESPACE, "true"], capture_output=True, check=False)
    return probe.returncode == 0


def as_user(user, groups="--clear-groups"):
    return ["setpriv", f"--reuid={user}", f"--regid={user}", groups]


class DaemonTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.socket = Path(self.env["GBP_SOCKET"])
        self.env.update(STRICT, GBP_BACKEND="daemon", GBP_STOCK_MEMORY="64K")

    def daemon(self, *arguments, **options):
        return running_daemon(self.socket, "--backend", BACKEND, *arguments, **options)

    def stats(self):
        return self.run_command(GBP, "stats", "--socket", self.socket).stdout


class LifeTest(DaemonTest):
    def refusal(self, *arguments):
        command = [GBPD, "--backend", BACKEND, *arguments]
        return self.run_command(*command, succeeds=False).stderr

    def test_it_stops_cleanly_while_a_client_is_busy(self):
        speed = ["speed", "-seconds", "2", "-elapsed", "-async_jobs", "8", "ecdhx25519"]
        for stop in signal.SIGTERM, signal.SIGINT:
            with (
                self.daemon() as daemon,
                self.background(GBP, "run", "--", OPENSSL, *speed, GBP_FALLBACK="yes") as client,
            ):
                self.assertEqual(stat.S_IMODE(self.socket.stat().st_mode), 0o600)
                while 'gbpd_operations_total{op="x25519_derive"}' not in self.stats():
                    self.assertIsNone(client.poll())
                daemon.send_signal(stop)
                self.assertEqual(daemon.wait(60), 0)
                self.assertFalse(self.socket.exists())
                self.assertEqual(client.wait(60), 0)
                self.assertIn("; using the CPU", client.stdout.read())

    def test_it_outlives_a_hang_up(self):
        with self.daemon() as daemon:
            daemon.send_signal(signal.SIGHUP)
            for _ in range(2):
                self.with_gbp("genpkey -algorithm X25519")
            self.assertIsNone(daemon.poll())

    def test_tight_limits_are_borne_or_named(self):
        for limit in "--stack=65536", "--fsize=8000000", "--memlock=0":
            with self.subTest(limit), self.daemon(before=("prlimit", limit)):
                self.with_gbp("genpkey -algorithm X25519")
        command = "prlimit", "--fsize=0", GBPD, "--backend", BACKEND, "--socket", self.socket
        refused = self.run_command(*command, succeeds=False)
        self.assertEqual(refused.returncode, 1)
        self.assertIn("ulimit -f", refused.stderr)

    @unittest.skipUnless(has_pid_namespaces(), "needs the right to make a pid namespace")
    def test_clients_that_have_gone_free_their_places_in_a_pid_namespace(self):
        # NVIDIA's driver would need a /proc of that namespace.
        options = "--backend", "host", "--max-clients", "2"
        with running_daemon(self.socket, *options, before=PID_NAMESPACE):
            for _ in range(5):
                self.with_gbp("genpkey -algorithm X25519")
                wait_until(lambda: "\ngbpd_clients 0\n" in self.stats())

    def test_it_replaces_a_dead_daemons_socket_and_nothing_else(self):
        with self.daemon():
            self.assertIn("already listening", self.refusal("--socket", self.socket))
            self.with_gbp("genpkey -algorithm X25519")
        self.assertTrue(self.socket.is_socket())
        with self.daemon():
            self.with_gbp("genpkey -algorithm X25519")
        notes = self.folder / "notes"
        notes.write_text("kept")
        self.assertIn("is not a socket", self.refusal("--socket", notes))
        self.assertEqual(notes.read_text(), "kept")

    def test_it_listens_at_each_socket_that_it_is_given_and_no_other(self):
        second = self.folder / "second.sock"
        with self.daemon("--socket", second) as daemon:
            for path in self.socket, second:
                self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o600)
                self.with_gbp("genpkey -algorithm X25519", GBP_SOCKET=str(path))
            rows = [row.split() for row in Path("/proc/net/unix").read_text().splitlines()]
            names = {row[-1] for row in rows if self.folder.name in row[-1]}
            self.assertEqual(names, {str(self.socket), str(second)})
            daemon.terminate()
            self.assertEqual(daemon.wait(60), 0)
        self.assertEqual(list(self.folder.glob("*.sock")), [])
        self.refusal("--socket", self.socket, "--socket", self.folder / "none/s")
        self.assertFalse(self.socket.exists())

    def test_bad_options_are_named(self):
        here = ["--socket", self.socket]
        for arguments, complaint in (
            (["--socket", self.folder / "none/s"], "No such file or directory"),
            (["--socket", self.folder / ("x" * 108)], "1 to 107 bytes"),
            ([*here, "--group", "no such group"], "no group"),
            ([*here, "--group", "-1"], "no group"),
            ([*here, "--devices", "0,256"], "--devices"),
            ([*here, "--max-clients", "0"], "--max-clients"),
            ([*here, "--client-memory", "3G"], "--client-memory"),
            ([*here, "--user-memory", "1K"], "--user-memory"),
        ):
            self.assertIn(complaint, self.refusal(*arguments))
        without_card = self.run_command(
            GBPD, *here, "--backend", "cuda", succeeds=False, CUDA_VISIBLE_DEVICES=""
        )
        self.assertRegex(without_card.stderr, "no usable card|this build has no")
        self.assertFalse(self.socket.exists())

    def test_it_tells_systemd_when_it_is_ready(self):
        place = str(self.folder / "notify")
        for name, address in (place, place), ("@" + place, "\0" + place):
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.bind(address)
                manager.settimeout(60)
                with self.daemon(env=self.env | {"NOTIFY_SOCKET": name}):
                    self.assertEqual(manager.recv(100), b"READY=1")
                    self.assertEqual(manager.recv(100), b"WATCHDOG=1")

    def test_stats_shows_its_counters(self):
        missing = self.run_command(GBP, "stats", "--socket", self.socket, succeeds=False)
        self.assertIn("no gbpd", missing.stderr)
        with self.daemon("--devices", "0,0") as daemon:
            self.with_gbp("genpkey -algorithm X25519", GBP_PRECOMPUTE="no")
            for text in self.stats(), self.run_command(GBP, "stats").stdout:
                self.assertIn('gbpd_operations_total{op="x25519_keygen"} 1\n', text)
                self.assertIn('gbpd_device_healthy{op="x25519_keygen",fault="none"} 1\n', text)
            daemon.send_signal(signal.SIGSTOP)
            os.waitpid(daemon.pid, os.WUNTRACED)
            hung = self.run_command(GBP, "stats", "--socket", self.socket, succeeds=False)
            self.assertIn("gbpd does not answer", hung.stderr)


@unittest.skipUnless(os.geteuid() == 0 and shutil.which("setpriv"), "needs root and setpriv")
class UsersTest(DaemonTest):
    def setUp(self):
        super().setUp()
        # Other users may be unable to reach the build.
        self.folder.chmod(0o1777)
        build = Path(GBP).parent.parent
        for program in Path(GBP), Path(GBPD), *build.glob("lib*/**/ossl-modules/gbp.so"):
            copy = self.folder / program.relative_to(build)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program, copy)
        self.state_home.chmod(0o755)

    def openssl_as(self, user, groups):
        state = self.state_home / str(user)
        state.mkdir(0o755, exist_ok=True)
        os.chown(state, user, user)
        self.env["XDG_STATE_HOME"] = str(state)
        return *as_user(user, groups), "bin/gbp", "run", "--", OPENSSL

    def generate(self, user=0, groups="--clear-groups", **options):
        command = *self.openssl_as(user, groups), "genpkey", "-algorithm", "X25519"
        return self.run_command(*command, **options).stderr

    def test_gbp_run_refuses_a_user_who_has_no_folder_of_their_own(self):
        nowhere = {
            "XDG_STATE_HOME": str(self.folder),
            "HOME": "/nonexistent",
            "XDG_RUNTIME_DIR": "",
        }
        self.assertIn("set XDG_STATE_HOME", self.generate(STRANGER, succeeds=False, **nowhere))

    def test_only_the_group_is_admitted_whatever_the_sockets_mode(self):
        with self.daemon("--group", str(GROUP)):
            about = self.socket.stat()
            self.assertEqual((stat.S_IMODE(about.st_mode), about.st_gid), (0o660, GROUP))
            passed_over = self.generate(
                STRANGER, GBP_BACKEND="auto", CUDA_VISIBLE_DEVICES="", succeeds=None
            )
            self.assertNotIn("gbpd", passed_over)
            for mode in 0o660, 0o666:
                self.socket.chmod(mode)
                self.generate(MEMBER, f"--groups={GROUP}")
                self.generate(GROUP)
                self.assertIn("does not admit", self.generate(STRANGER, succeeds=False))

    def test_a_socket_is_for_the_group_of_its_folder_if_that_is_admitted(self):
        folder = self.folder / "chroot"
        folder.mkdir()
        os.chown(folder, 0, MEMBER)
        folder.chmod(0o2750)
        second = folder / "gbpd.sock"
        with self.daemon("--group", str(GROUP), "--group", str(MEMBER), "--socket", second):
            self.assertEqual((self.socket.stat().st_gid, second.stat().st_gid), (GROUP, MEMBER))
            self.generate(MEMBER, GBP_SOCKET=str(second))
            self.generate(GROUP)

    def test_a_user_who_holds_every_place_gives_way_to_another(self):
        speed = "speed", "-seconds", "600", "-elapsed", "ecdhx25519"
        with self.daemon("--group", str(GROUP), "--max-clients", "2"), ExitStack() as clients:
            for _ in range(2):
                command = *self.openssl_as(GROUP, "--clear-groups"), *speed
                clients.enter_context(self.background(*command, GBP_FALLBACK="yes"))
            wait_until(lambda: "\ngbpd_clients 2\n" in self.stats())
            self.generate(GROUP, succeeds=False)
            self.generate(MEMBER, f"--groups={GROUP}")
            self.assertIn("\ngbpd_evicted_clients_total 1\n", self.stats())

    def test_a_client_trusts_only_the_daemons_user_that_it_was_told(self):
        program = {"executable": self.folder / "bin/gbpd", "user": DAEMON, "group": DAEMON}
        with self.daemon(**program) as daemon:
            self.assertIn("not trusted", self.generate(succeeds=False))
            self.assertNotIn("gbpd_operations_total{", self.stats())
            self.generate(GBP_DAEMON_USER=str(DAEMON))
            self.generate(DAEMON)

            # Even its own user cannot get at the memory that it shares with others.
            listing = [*as_user(DAEMON), "ls", f"/proc/{daemon.pid}/map_files"]
            self.assertIn("denied", self.run_command(*listing, succeeds=False).stderr)


if __name__ == "__main__":
    main()
