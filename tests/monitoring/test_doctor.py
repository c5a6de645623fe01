"""`gbp doctor PID` names what keeps a running server from gaining, and nothing else."""

import contextlib
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from deployment import (
    WORKER_USER,
    Daemon,
    Haproxy,
    Nginx,
    PausingNginx,
    Service,
    Site,
    obstacle,
    wait_until,
)
from harness import GBP, main
from tls_clients import Client, ssl

QUICK = {"offload": "always", "precompute": "no"}
IDLE_NODE = (
    "require('crypto').generateKeyPairSync('x25519'); console.log('up'); setInterval(Date, 1e6)"
)


class DoctorTest(unittest.TestCase):
    def setUp(self):
        self.site = Site(Path(GBP), "host")
        self.addCleanup(self.site.close)
        self.daemon = Daemon(self.site)
        self.certificate = self.site.certificate("ecdsa")

    def start(self, kind, changes=None, visits=0, **settings):
        server = kind(
            self.site, self.certificate, self.site.with_gbp(**QUICK | settings), changes or {}
        )
        if kind is Haproxy:
            self.await_second_start(server.process.pid)
        for _ in range(visits):
            Client(server, ssl.TLSVersion.TLSv1_3).visit()
        return server

    def await_second_start(self, master):
        """HAProxy's master reports success, and then executes itself and loads gbp again."""
        environment = Path(f"/proc/{master}/environ")
        wait_until(lambda: b"HAPROXY_MWORKER_WAIT_ONLY=1" in environment.read_bytes())
        wait_until(lambda: re.search(r"back end: \w", self.run_gbp("doctor", master).stdout))

    def run_gbp(self, *arguments, before=(), program=GBP, **env):
        command = [*before, program, *map(str, arguments)]
        return subprocess.run(
            command, env=self.site.env | env, capture_output=True, text=True, check=False
        )

    def problems(self, service, **env):
        """The subject of each. The whole report is kept in `self.report`."""
        result = self.run_gbp("doctor", service.process.pid, **env)
        self.report = result.stdout + result.stderr
        subjects = re.findall(r"^PROBLEM  (.*?):", result.stdout, re.MULTILINE)
        self.assertEqual(result.returncode, 1 if subjects else 0, self.report)
        return subjects

    def test_servers_that_are_set_up_well(self):
        for kind in Haproxy, PausingNginx:
            server = self.start(kind, visits=25)
            self.assertEqual(self.problems(server), [], self.report)
            for line in (
                "setting: backend = daemon, from the configuration",
                "setting: offload = always, from the variable GBP_OFFLOAD",
                "p256_sign: 100% of 25 offloaded",
                "CPU time saved: about ",
            ):
                self.assertIn(line, self.report)
            counts = self.site.metric("gbp_operations_total", "op", of=[server.process.pid])
            self.assertEqual(counts["p256_sign",], 25)

    def test_a_user_who_may_not_read_the_server_is_told_so(self):
        pid = self.start(Haproxy).process.pid
        user = "setpriv", "--reuid", WORKER_USER, "--regid", self.site.group, "--clear-groups"
        program = shutil.copy(GBP, self.site.subfolder("bin"))
        for arguments in ("doctor", pid), ("stats", pid), ("stats",):
            result = self.run_gbp(
                *arguments, before=user, program=program, GBP_SOCKET=str(self.site.socket)
            )
            self.assertRegex(result.stderr, "may not read .*try as root")

    def test_servers_that_cannot_pause(self):
        self.assertEqual(self.problems(self.start(Nginx)), ["nginx"])
        commented = {"    ssl-mode-async": "    # ssl-mode-async"}
        self.assertEqual(self.problems(self.start(Haproxy, commented)), ["HAProxy"])
        self.assertIn("ssl-mode-async", self.report)

    def test_a_chroot_without_the_daemon_or_its_second_socket(self):
        self.assertEqual(self.problems(self.start(Haproxy, backend="host")), ["HAProxy"])
        self.assertIn("without gbpd", self.report)
        self.site.socket_in_chroot.unlink()
        self.assertEqual(self.problems(self.start(Haproxy, visits=1)), ["chroot"])

    def test_a_daemon_that_is_stopped_or_closed_to_the_workers(self):
        server = self.start(PausingNginx, visits=1)
        self.site.socket.chmod(0o600)
        self.assertEqual(self.problems(server), ["group"])
        self.daemon.stop()
        self.assertEqual(self.problems(server)[0], "daemon")

    def test_a_held_key_that_no_longer_signs(self):
        self.daemon.stop()
        self.daemon = Daemon(self.site, ["--keys", self.site.keys])
        original, self.certificate = self.certificate, self.site.held(self.certificate)
        server = self.start(PausingNginx, {"worker_processes 4;": "worker_processes 1;"})
        client = Client(server, authority=original)
        for verb, problems in (("retire", "--now"), ["held keys"]), (("restore",), []):
            self.site.key_command(*verb, original.with_suffix(".ref"))
            for _ in range(25):
                with contextlib.suppress(OSError):
                    client.visit()
            self.assertEqual(self.problems(server), problems, self.report)
            self.assertEqual("retired" in self.report, bool(problems))
        table = self.site.output_of(self.site.gbp, "stats", "--table", server.process.pid)
        self.assertIn("signatures with held keys: 25\n", table)

    def test_a_daemon_that_auto_passed_over(self):
        server = self.start(PausingNginx, backend="auto", daemon_user="0")
        self.assertEqual(self.problems(server), ["daemon"])
        self.assertIn("not trusted", self.report)

    def test_a_group_or_a_key_that_is_left_to_openssl(self):
        only_x448 = {"ssl_protocols": "ssl_ecdh_curve X448; ssl_protocols"}
        self.assertEqual(self.problems(self.start(PausingNginx, only_x448, 25)), ["groups"])
        self.certificate = self.site.certificate("p521")
        self.assertEqual(self.problems(self.start(PausingNginx, visits=25)), ["key"])

    def test_a_forked_process_that_has_made_no_handshake_yet(self):
        """Such as nginx's master, once it has put itself in the background."""
        server = self.start(PausingNginx, {"worker_processes 4;": "worker_processes 1;"})
        (worker,) = server.children()
        report = self.run_gbp("doctor", worker).stdout
        self.assertRegex(report, "PROBLEM +counters: nginx has loaded gbp.*\n.*make a handshake")
        Client(server, ssl.TLSVersion.TLSv1_3).visit()
        self.assertEqual(self.run_gbp("doctor", worker).returncode, 0)

    def test_a_wrong_module_path(self):
        env = self.site.with_gbp()
        file = Path(env["OPENSSL_CONF"])
        text = file.read_text().replace("config_diagnostics = 1", "")
        file.write_text(text.replace("/gbp.so", "/absent.so"))
        self.assertEqual(
            self.problems(Haproxy(self.site, self.certificate, env)), ["provider", "module"]
        )
        nginx = Nginx(self.site, self.certificate, env)
        self.assertEqual(self.problems(nginx, OPENSSL_CONF=str(file)), ["provider", "module"])
        self.assertIn("absent.so", self.report)

    def test_no_code_that_the_examined_process_names_is_loaded(self):
        env = self.site.with_gbp()
        file, module = Path(env["OPENSSL_CONF"]), self.site.subfolder("own") / "marked\x1b.so"
        module.touch()
        file.write_text(re.sub(r"module = .*", f"module = {module}", file.read_text()))
        self.problems(Service(self.site, ["sleep", "600"], env), LD_DEBUG="files")
        self.assertIn("marked?.so", self.report)
        self.assertNotIn("marked\x1b", self.report)  # as the dynamic loader would name it

    @unittest.skipUnless(shutil.which("node"), "needs Node.js")
    def test_node_without_its_option(self):
        def node(*options):
            service = Service(self.site, ["node", *options, "-e", IDLE_NODE], self.site.with_gbp())
            service.wait_until(lambda: "up" in service.output(), "it has started")
            return service

        self.assertEqual(self.problems(node()), ["provider", "Node.js"], self.report)
        self.assertEqual(self.problems(node("--openssl-shared-config")), [], self.report)


if __name__ == "__main__":
    if reason := obstacle("haproxy") or PausingNginx.obstacle(Path(GBP)):
        print(f"skipped: {reason}")
        sys.exit(77)
    main()
