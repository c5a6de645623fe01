"""nginx with ngx_http_gbp_module: its features work as before, while its handshakes pause."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deployment import (
    PATIENCE,
    Daemon,
    Nginx,
    PausingNginx,
    Service,
    Site,
    find_program,
    free_port,
    status_of,
    wait_until,
)
from harness import BACKEND, GBP, main
from tls_clients import Client, Load, connect, request, reset, ssl

SIGNATURES = ("rsa2048_private", "backend")
DERIVATIONS = ("x25519_derive", "backend")
# Left to itself, the provider would keep so light a load on the CPU.
PAUSING = {"offload": "always", "deadline": "3600s"}
ONE_WORKER = {"worker_processes 4;": "worker_processes 1;", "error.log;": "error.log info;"}
CROWD = 16


def in_server(text):
    return {"        location = /health": f"{text}\n        location = /health"}


class ModuleTest(unittest.TestCase):
    def setUp(self):
        self.site = Site(Path(GBP), BACKEND)
        self.addCleanup(self.site.close)
        self.daemon = Daemon(self.site)
        self.certificate = self.site.certificate("rsa")

    def start(self, changes=None, **settings):
        env = self.site.with_gbp(**PAUSING | settings)
        self.server = PausingNginx(self.site, self.certificate, env, ONE_WORKER | (changes or {}))
        self.client = Client(self.server)
        (self.worker,) = self.server.children()
        self.addCleanup(self.check_nothing_went_wrong)

    def check_nothing_went_wrong(self):
        self.assertNotRegex(self.server.output(), r"\[(alert|crit|emerg)\]")
        if status_of(self.worker):
            self.assertFalse(self.site.metric("gbp_abandoned_jobs_total", of=[self.worker]))

    @contextlib.contextmanager
    def expecting(self, count, series=SIGNATURES):
        before = self.server.operations()
        yield
        self.assertEqual((self.server.operations() - before)[series], count, self.server.output())

    @contextlib.contextmanager
    def daemon_stopped(self):
        """Handshakes stay paused, until the worker gives the daemon up after two seconds."""
        self.client.visit()
        self.daemon.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.daemon.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.daemon.process.send_signal(signal.SIGCONT)

    def descriptors(self):
        links = []
        for descriptor in Path(f"/proc/{self.worker}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(descriptor))
        return links

    def pause_some(self):
        """Connections whose handshakes are paused. The daemon must be stopped."""
        paused = [self.client.say_hello() for _ in range(CROWD)]
        # The worker is not blocked, and has read those hellos by the time that it refuses this.
        with connect(self.server) as plain:
            plain.sendall(request("/health"))
            self.assertIn(b"400 Bad Request", plain.recv(4096))
        return paused

    def s_client(self, *arguments, send=b""):
        command = ["openssl", "s_client", "-connect", f"127.0.0.1:{self.server.port}", "-ign_eof"]
        run = subprocess.run(
            [*command, *map(str, arguments)],
            input=send,
            capture_output=True,
            env=self.site.env,
            timeout=PATIENCE,
            check=False,
        )
        return run.stdout.decode(errors="replace")

    def test_both_versions_pause_for_the_signature_and_the_key_exchange(self):
        self.start()
        for version in (ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2):
            with self.subTest(version), self.expecting(1), self.expecting(1, DERIVATIONS):
                Client(self.server, version).visit()

    def test_it_pauses_for_a_back_end_in_the_worker_too(self):
        self.start(backend=BACKEND)
        with self.expecting(CROWD), ThreadPoolExecutor(CROWD) as pool:
            list(pool.map(self.client.visit, ["localhost"] * CROWD))

    def test_paused_handshakes_need_no_descriptors_and_outlive_the_daemon(self):
        self.start()
        with self.daemon_stopped():
            paused = self.pause_some()
            self.assertEqual(sum("timerfd" in link for link in self.descriptors()), 1)
            self.daemon.process.kill()
        for connection in paused:
            self.assertTrue(connection.recv(1))
            connection.close()
        self.client.visit()

    def test_a_daemon_that_hangs_fails_no_handshake(self):
        self.start(deadline="100ms")
        with self.daemon_stopped(), ThreadPoolExecutor(CROWD) as pool:
            list(pool.map(self.client.visit, ["localhost"] * CROWD))

    def test_a_reset_during_a_pause_abandons_nothing(self):
        self.start()
        with self.daemon_stopped():
            before = len(self.descriptors())
            for connection in self.pause_some():
                reset(connection)
        wait_until(lambda: len(self.descriptors()) <= before, "the connections are closed")
        self.client.visit()

    def test_a_timeout_during_a_pause_waits_for_it_even_in_a_worker_that_is_leaving(self):
        self.start(in_server("client_header_timeout 500ms;"))
        with self.daemon_stopped():
            paused = self.pause_some()
            self.server.process.send_signal(signal.SIGHUP)
            time.sleep(0.8)
        wait_until(lambda: not status_of(self.worker), "the old worker has ended")
        self.assertEqual(self.server.output().count("client timed out"), CROWD)
        for connection in paused:
            connection.close()

    def test_a_fast_shutdown_with_paused_handshakes_is_clean(self):
        self.start()
        with self.daemon_stopped(), contextlib.ExitStack() as connections:
            for connection in self.pause_some():
                connections.enter_context(connection)
            os.kill(self.worker, signal.SIGTERM)
            self.daemon.process.send_signal(signal.SIGCONT)
            wait_until(lambda: f"process {self.worker} exited" in self.server.output(), "it ends")
        self.assertIn(f"process {self.worker} exited with code 0", self.server.output())

    def test_failures_are_logged_as_they_are_without_the_module(self):
        def log_of(server):
            client = Client(server)
            client.say_hello(length=100).close()
            wait_until(lambda: server.output().count("SSL handshaking") == 1, "it is logged")
            with connect(server) as garbage:
                garbage.sendall(b"\x16\x03\x01\x00\x05hello")
                wait_until(lambda: server.output().count("SSL handshaking") == 2, "it is logged")
            with self.assertRaises(ssl.SSLCertVerificationError):
                client.visit("another.name")
            wait_until(lambda: server.output().count("SSL handshaking") == 3, "it is logged")
            return re.findall(r"(\[\w+\]) \d+#\d+: \*\d+ (.*) while SSL", server.output())

        self.start()
        without = Nginx(self.site, self.certificate, changes=ONE_WORKER)
        self.assertEqual(log_of(self.server), log_of(without))

    def test_resumption_and_a_second_hello(self):
        self.start(in_server("ssl_ecdh_curve X25519;"))
        session = self.site.subfolder("session") / "pem"
        with self.expecting(1), self.expecting(2, DERIVATIONS):
            first = self.s_client(
                "-groups", "P-384:X25519", "-sess_out", session, send=request("/health")
            )
            second = self.s_client("-sess_in", session, send=request("/health"))
        self.assertRegex(first, r"(?s)New, TLSv1.3.*HTTP/1.1 200")
        self.assertRegex(second, r"(?s)Reused, TLSv1.3.*HTTP/1.1 200")

    def test_early_data(self):
        self.start(in_server("ssl_early_data on;"))
        folder = self.site.subfolder("session")
        (folder / "request").write_bytes(request("/health"))
        with self.expecting(1):
            self.s_client("-sess_out", folder / "pem", send=request("/health"))
        early = self.s_client("-sess_in", folder / "pem", "-early_data", folder / "request")
        self.assertIn("HTTP/1.1 200", early)
        self.assertIn("Early data was accepted", early)

    def test_http2(self):
        self.start({" ssl reuseport": " ssl http2 reuseport"})
        url = f"https://localhost:{self.server.port}/health"
        curl = ["curl", "-s", "--noproxy", "*", "--ipv4", "--cacert", self.certificate, url]
        with self.expecting(1):
            answer = self.site.output_of(*curl, "--http2", "-w", "%{http_version} %{http_code}")
        self.assertEqual(answer, "2 200")

    def test_callbacks_that_need_a_large_stack(self):
        """PCRE's compiled code puts 32 KiB on the stack, and the key is decoded in a callback."""
        entry = f"~^(l|o|c|a|h|s|t)+$ {self.certificate}"
        by_variable = {
            "\nevents {": "\npcre_jit on;\nevents {",
            "ssl_certificate /etc/ssl/private/site.pem;": "ssl_certificate $pem;",
            "ssl_certificate_key /etc/ssl/private/site.pem;": "ssl_certificate_key $pem;"
            " # not /etc/ssl/private/site.pem",
            "    server {": f"map $ssl_server_name $pem {{ {entry}; }}\n    server {{",
        }
        self.start(by_variable)
        with self.expecting(CROWD), ThreadPoolExecutor(CROWD) as pool:
            list(pool.map(self.client.visit, ["localhost"] * CROWD))

    def issue_certificate(self):
        """A file with a key, and a certificate that self.certificate has signed, of serial 1."""
        both = self.site.subfolder("issued") / "both.pem"
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=issued -set_serial 1"
        signer = ["-CA", self.certificate, "-CAkey", self.certificate]
        both.write_text(self.site.output_of(*command.split(), *signer, "-keyout", "-"))
        return both

    def ocsp_responder(self):
        index = self.site.subfolder("ocsp") / "index"
        index.write_text("V\t491231000000Z\t\t01\tunknown\t/CN=issued\n")
        signer = ["-CA", self.certificate, "-rsigner", self.certificate]
        return ["openssl", "ocsp", "-index", index, *signer]

    def test_client_certificates(self):
        self.start(in_server(f"ssl_verify_client on; ssl_client_certificate {self.certificate};"))
        for own, answer in ((self.issue_certificate(), 200), (self.site.certificate("ecdsa"), 400)):
            with self.expecting(1):
                output = self.s_client("-cert", own, send=request("/health"))
            self.assertIn(f"HTTP/1.1 {answer}", output)

    def test_a_forged_client_certificate_fails_no_other_handshake(self):
        """Its check leaves errors in OpenSSL's queue, and its handshake then pauses."""
        self.start(
            in_server(f"ssl_verify_client optional; ssl_client_certificate {self.certificate};")
        )
        own = self.site.subfolder("forged") / "both.pem"
        impostor = self.site.certificate("rsa")  # an authority of the same name
        command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=forged -keyout -"
        unnamed = ["-addext", "authorityKeyIdentifier=none"]
        signer = ["-CA", impostor, "-CAkey", impostor]
        own.write_text(self.site.output_of(*command.split(), *unnamed, *signer))
        forger = Client(self.server)
        forger.context.load_cert_chain(own)
        with Load(self.server), self.expecting(50, ("ed25519_verify", "backend")):
            for _ in range(50):
                with self.assertRaisesRegex(ConnectionError, "400 Bad Request"):
                    forger.visit()

    def test_a_client_certificate_that_is_checked_with_ocsp(self):
        listener = self.site.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(PATIENCE)
        self.start(
            in_server(
                f"ssl_verify_client on; ssl_client_certificate {self.certificate}; ssl_ocsp on;"
                f" ssl_ocsp_responder http://127.0.0.1:{listener.getsockname()[1]};"
            )
        )
        own = self.issue_certificate()
        with self.expecting(1), ThreadPoolExecutor(1) as pool:
            output = pool.submit(self.s_client, "-cert", own, send=request("/health"))
            with listener.accept()[0] as asker:
                asker.recv(4096)
                response = self.ocsp_response_for(own).read_bytes()
                asker.sendall(
                    b"HTTP/1.0 200 OK\r\nContent-Type: application/ocsp-response\r\n\r\n" + response
                )
            self.assertIn("HTTP/1.1 200", output.result())

    def ocsp_response_for(self, issued):
        response = issued.with_name("response.der")
        question = ["-issuer", self.certificate, "-cert", issued, "-no_nonce"]
        self.site.output_of(*self.ocsp_responder(), *question, "-respout", response)
        return response

    def test_ocsp_stapling(self):
        issued = self.issue_certificate()
        response = self.ocsp_response_for(issued)
        self.certificate = issued
        self.start(in_server(f"ssl_stapling on; ssl_stapling_file {response};"))
        with self.expecting(1):
            self.assertIn("Cert Status: good", self.s_client("-status", send=request("/health")))

    def greeting_of(self, kind, directives):
        """What a server of that other kind says first, after a handshake that has paused."""
        port = free_port()
        options = subprocess.run([find_program("nginx"), "-V"], capture_output=True, check=True)
        is_dynamic = f"--with-{kind}=dynamic" in options.stderr.decode()
        module = Path(f"/usr/lib/nginx/modules/ngx_{kind}_module.so")
        if is_dynamic and not module.exists():
            self.skipTest(f"libnginx-mod-{kind} is not installed")
        load = f"load_module {module};" if is_dynamic else ""
        server = (
            f"listen 127.0.0.1:{port} ssl; ssl_certificate {self.certificate};"
            f" ssl_certificate_key {self.certificate}; {directives}"
        )
        self.start({"\nevents {": f"\n{load} {kind} {{ server {{ {server} }} }}\nevents {{"})
        self.server.port = port
        self.client.context.minimum_version = ssl.TLSVersion.TLSv1_2  # nginx 1.22's default
        with self.expecting(1), self.client.begin_handshake() as connection:
            return connection.recv(4096)

    def test_stream(self):
        self.assertEqual(self.greeting_of("stream", "return hello;"), b"hello")

    def test_mail(self):
        # Nobody logs in, so the authentication server is never asked.
        imap = f"protocol imap; auth_http 127.0.0.1:{free_port()};"
        self.assertIn(b"* OK IMAP4 ready", self.greeting_of("mail", imap))

    def test_a_binary_upgrade_under_load(self):
        """nginx upgrades itself only as a daemon, so this one is known by its pid file."""
        self.start({"env OPENSSL_CONF;": "env OPENSSL_CONF; env GBP_OFFLOAD; env GBP_DEADLINE;"})
        self.server.stop()
        configuration = self.server.configuration
        pid_file = Path(re.search(r"^pid (.*);", configuration.read_text(), re.MULTILINE)[1])
        command = [find_program("nginx"), "-e", "stderr", "-c", configuration]
        Service(self.site, command, self.site.with_gbp(**PAUSING)).process.wait(PATIENCE)

        def master_after(previous):
            def read():
                with contextlib.suppress(FileNotFoundError, ValueError):
                    return int(pid_file.read_text())

            wait_until(lambda: read() not in {None, previous}, "nginx has written its pid")
            self.site.callback(stop, read())
            return read()

        def stop(master, how=signal.SIGTERM):
            if status_of(master)[:1] not in ([], ["Z"]):
                os.kill(master, how)
            wait_until(lambda: status_of(master)[:1] in ([], ["Z"]), "that master has ended")

        old = master_after(None)
        with Load(self.server) as load:
            load.let_pass(20)
            os.kill(old, signal.SIGUSR2)
            new = master_after(old)
            stop(old, signal.SIGQUIT)
            load.let_pass(20)
        (worker,) = Path(f"/proc/{new}/task/{new}/children").read_text().split()
        self.assertGreater(self.server.operations(int(worker))[SIGNATURES], 0)

    def test_reloads_and_a_daemon_that_is_killed_under_load(self):
        self.start(deadline="2s")
        with Load(self.server) as load:
            for _ in range(5):
                load.let_pass(10)
                self.server.reload()
            self.daemon.process.kill()
            load.let_pass(10)
            self.server.reload()
            load.let_pass(10)
            self.assertEqual(self.server.operations()[SIGNATURES], 0)
            self.daemon = Daemon(self.site)
            wait_until(lambda: self.server.operations()[SIGNATURES], "the new daemon signs")

    def test_without_the_provider_it_warns_and_serves(self):
        server = PausingNginx(self.site, self.certificate, changes=ONE_WORKER)
        Client(server).visit()
        self.assertRegex(server.output(), r"\[warn\].*does nothing.*OPENSSL_CONF")


if __name__ == "__main__":
    if reason := PausingNginx.obstacle(Path(GBP)):
        print(f"skipped: {reason}")
        sys.exit(77)
    main()
