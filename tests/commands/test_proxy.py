"""examples/tls_proxy, which GBP_TEST_PROXY names, between real clients and a real HTTP server."""

import contextlib
import http.client
import http.server
import os
import resource
import select
import signal
import socket
import ssl
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deployment import PATIENCE, wait_until
from harness import GBP, STRICT, CommandTest, main

PROXY = os.path.abspath(os.environ["GBP_TEST_PROXY"])
CURVE = "ec -pkeyopt ec_paramgen_curve:P-256"
SLOW_TO_SIGN = "rsa:3072"
CROWD = 24


class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class EchoServer(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def readable(connections):
    return select.select(connections, [], [], 0)[0]


class ProxyTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)

    def certify(self, kind=CURVE, key="key", certificate="cert"):
        self.openssl(
            f"req -x509 -newkey {kind} -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
            f" -config /dev/null -keyout {key} -out {certificate}"
        )

    def echo_server(self):
        server = self.stack.enter_context(EchoServer(("127.0.0.1", 0), Echo))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.stack.callback(server.shutdown)
        return server.socket

    def bound_socket(self):
        """It refuses connections until it listens."""
        bound = self.stack.enter_context(socket.socket())
        bound.settimeout(PATIENCE)
        bound.bind(("127.0.0.1", 0))
        return bound

    def start(self, upstream=None, kind=CURVE, timeout=600, launcher=(GBP, "run", "--")):
        self.certify(kind)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.tls.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        self.tls.set_ecdh_curve("prime256v1")
        self.tls.load_verify_locations(self.folder / "cert")
        port = (upstream or self.echo_server()).getsockname()[1]
        command = (*launcher, PROXY, "cert", "key", "0", str(port), str(timeout))
        self.proxy = self.stack.enter_context(self.background(*command, **STRICT))
        host, port = self.logged("listening on").split()[-1].split(":")
        self.assertEqual(host, "127.0.0.1")
        self.address = (host, int(port))

    def logged(self, text):
        watchdog = threading.Timer(PATIENCE, self.proxy.kill)
        watchdog.start()
        line = next((line for line in self.proxy.stdout if text in line), "")
        watchdog.cancel()
        self.assertIn(text, line)
        return line

    def state(self):
        """The event loop's thread's: R while it runs, S while it sleeps, T while it is stopped."""
        return Path(f"/proc/{self.proxy.pid}/stat").read_text().rpartition(")")[2].split()[0]

    def descriptors(self, kind=""):
        count = 0
        for entry in Path(f"/proc/{self.proxy.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += kind in os.readlink(entry)
        return count

    def held(self):
        """How many sockets the proxy has open, and how many descriptors of any kind."""
        return self.descriptors("socket"), self.descriptors()

    def connect(self):
        return self.stack.enter_context(socket.create_connection(self.address, PATIENCE))

    def connect_tls(self):
        client = self.tls.wrap_socket(
            self.connect(), server_hostname=self.address[0], suppress_ragged_eofs=False
        )
        return self.stack.enter_context(client)

    def connect_through(self, upstream):
        client = self.connect_tls()
        server = self.stack.enter_context(upstream.accept()[0])
        server.settimeout(PATIENCE)
        return client, server

    def assert_echoes(self, body=b"hello"):
        client = http.client.HTTPSConnection(*self.address, timeout=PATIENCE, context=self.tls)
        with contextlib.closing(client):
            client.request("POST", "/", body)
            self.assertTrue(client.getresponse().read() == body)

    def start_for_pauses(self, **options):
        """The first handshake opens the back end, which may keep descriptors."""
        self.start(kind=SLOW_TO_SIGN, **options)
        listening = self.descriptors("socket")
        self.assert_echoes()
        wait_until(lambda: self.descriptors("socket") == listening and self.state() == "S")
        self.at_rest = self.held()
        self.anonymous_at_rest = self.descriptors("anon_inode")

    def jobs_begun(self):
        """A connection gets one descriptor, an eventfd or a timerfd, as it first pauses."""
        return self.descriptors("anon_inode") - self.anonymous_at_rest

    def client_hello(self):
        outgoing = ssl.MemoryBIO()
        client = self.tls.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=self.address[0])
        self.assertRaises(ssl.SSLWantReadError, client.do_handshake)
        return outgoing.read()

    def freeze(self):
        self.proxy.send_signal(signal.SIGSTOP)
        wait_until(lambda: self.state() == "T")

    @contextlib.contextmanager
    def frozen_in_pauses(self):
        """Stops the proxy while jobs are paused. Yields the clients, and how many have a job.

        A client gets an answer after its job's last pause. Of the jobs that have begun and have
        not answered, all are paused but the one that may be running.
        """
        for _ in range(20):
            self.freeze()
            clients = [self.connect() for _ in range(CROWD)]
            for client in clients:
                client.sendall(self.client_hello())
            self.proxy.send_signal(signal.SIGCONT)
            wait_until(
                lambda clients=clients: self.jobs_begun() >= CROWD // 2 or readable(clients),
                pause=0.001,  # to freeze it again before the jobs end
            )
            self.freeze()
            begun = self.jobs_begun()
            if begun - len(readable(clients)) > 1:
                yield clients, begun
                self.proxy.send_signal(signal.SIGCONT)
                return
            for client in clients:
                client.close()
            self.proxy.send_signal(signal.SIGCONT)
            wait_until(lambda: self.held() == self.at_rest)
        self.fail("no job was caught in a pause")

    def assert_nothing_leaked(self):
        # A client that comes later is accepted later, so none is left in the backlog.
        self.assert_echoes()
        wait_until(lambda: self.held() == self.at_rest)
        stats = self.run_command(GBP, "stats", str(self.proxy.pid)).stdout
        self.assertRegex(stats, r"\ngbp_abandoned_jobs_total\{.*\} 0\n")

    def test_large_bodies_pass_both_ways_with_or_without_the_provider(self):
        for launcher in (GBP, "run", "--"), ():
            self.start(launcher=launcher)
            for version in ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2:
                with self.subTest(launcher=launcher, version=version):
                    self.tls.maximum_version = version
                    self.assert_echoes(os.urandom(16 << 20))

    def test_concurrent_handshakes_run_on_the_back_end(self):
        self.start()
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(self.assert_echoes, (os.urandom(1000) for _ in range(64))))
        self.assertEqual(
            self.used(self.proxy.pid),
            {
                ("p256_keygen", "stock"): 64,
                ("p256_ecdh", "backend"): 64,
                ("p256_sign", "backend"): 64,
            },
        )

    def test_a_receiver_that_does_not_read_holds_back_its_sender_alone(self):
        upstream = self.bound_socket()
        upstream.listen()
        self.start(upstream)
        block = os.urandom(1 << 14)
        for order in 1, -1:
            sender, receiver = self.connect_through(upstream)[::order]
            sent = bytearray()
            sender.settimeout(0.2)
            with self.assertRaises(TimeoutError):
                while len(sent) < 256 << 20:
                    sent += block[: sender.send(block)]
            wait_until(lambda: self.state() == "S")
            self.connect_through(upstream)
            with receiver.makefile("rb") as received:
                self.assertTrue(received.read(len(sent)) == sent)

    def test_either_side_may_stop_sending_and_still_receive(self):
        upstream = self.bound_socket()
        upstream.listen()
        self.start(upstream)
        listening = self.descriptors("socket")

        def close_notify(client):
            client.setblocking(False)
            self.assertRaises(ssl.SSLWantReadError, client.unwrap)
            client.settimeout(PATIENCE)

        for end in close_notify, lambda client: socket.socket.shutdown(client, socket.SHUT_WR):
            client, server = self.connect_through(upstream)
            client.sendall(b"question")
            end(client)
            self.assertEqual(read_all(server), b"question")
            server.sendall(b"answer")
            server.close()
            self.assertEqual(client.recv(100), b"answer")

        client, server = self.connect_through(upstream)
        server.sendall(b"first")
        server.shutdown(socket.SHUT_WR)
        self.assertEqual(read_all(client), b"first")
        client.sendall(b"last")
        client.unwrap()
        self.assertEqual(read_all(server), b"last")
        wait_until(lambda: self.descriptors("socket") == listening)

    def test_clients_that_reset_during_a_pause_leak_nothing(self):
        self.start_for_pauses()
        for _ in range(2):
            with self.frozen_in_pauses() as (clients, _):
                for client in clients:
                    reset(client)
            self.assert_nothing_leaked()

    def test_handshakes_that_time_out_during_a_pause_leak_nothing(self):
        self.start_for_pauses(timeout=2)
        with self.frozen_in_pauses():
            time.sleep(2)
        wait_until(lambda: self.held() == self.at_rest)
        self.assert_nothing_leaked()

    def test_sigterm_lets_paused_jobs_finish(self):
        self.start_for_pauses()
        with self.frozen_in_pauses() as (clients, begun):
            self.proxy.terminate()
        self.assertEqual(self.proxy.wait(PATIENCE), 0)
        answered = 0
        for client in clients:
            with contextlib.suppress(ConnectionResetError):
                answered += bool(client.recv(1))
        self.assertGreaterEqual(answered, begun)

    def test_a_silent_client_is_dropped_before_or_after_its_handshake(self):
        self.start(timeout=2, launcher=())
        before, after = self.connect(), self.connect_tls()
        self.assertEqual(before.recv(1), b"")
        self.assertRaises(ssl.SSLError, after.recv, 1)

    def test_a_client_that_does_not_speak_tls_harms_no_other(self):
        self.start()
        other = self.connect_tls()
        self.connect().sendall(b"GET / HTTP/1.0\r\n\r\n")
        self.logged("client: http request")
        other.sendall(b"POST / HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi")
        self.assertRegex(read_all(other), rb"(?s)^HTTP/1.0 200 .*hi$")

    def test_an_upstream_that_refuses_or_resets_is_no_clean_end(self):
        upstream = self.bound_socket()
        self.start(upstream)
        self.assertRaises(ssl.SSLError, read_all, self.connect_tls())
        self.logged("upstream: Connection refused")
        upstream.listen()
        client, server = self.connect_through(upstream)
        reset(server)
        self.assertRaises(ssl.SSLError, read_all, client)
        self.logged("upstream: Connection reset")

    def test_without_descriptors_it_sleeps_and_clients_wait(self):
        self.start()
        self.assert_echoes()
        limits = resource.prlimit(self.proxy.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(self.proxy.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        waiting = self.connect()
        waiting.sendall(self.client_hello())
        self.logged("Too many open files")
        # A loop that spins would fill the pipe with its complaints, and then sleep as well.
        wait_until(lambda: self.state() == "S")
        self.assertNotIn("pipe", Path(f"/proc/{self.proxy.pid}/wchan").read_text())
        resource.prlimit(self.proxy.pid, resource.RLIMIT_NOFILE, limits)
        self.assertTrue(waiting.recv(1))
        self.assert_echoes()

    def test_it_says_what_is_wrong_with_its_arguments(self):
        self.certify()
        self.certify(key="other", certificate="unused")
        self.certify("ed25519", key="edwards", certificate="unused")
        busy = self.bound_socket()
        busy.listen()
        port = busy.getsockname()[1]
        for arguments, complaint in {
            "cert key 0": "usage: tls_proxy",
            "cert key 65536 1": "port '65536' is not a number from 0 to 65535",
            "cert key 0 0": "port '0' is not a number from 1 to 65535",
            "cert key 127.0.0.1: 1": "port '' is not a number",
            "cert key here:0 1": "'here' is not an IPv4 address",
            "cert key 0 1 5s": "timeout '5s' is not a number",
            "absent key 0 1": "cannot use the certificate absent: No such file",
            "key key 0 1": "cannot use the certificate key: no start line",
            "cert absent 0 1": "cannot use the key absent: No such file",
            "cert other 0 1": "cannot use the key other: key values mismatch",
            "cert edwards 0 1": "cannot use the key edwards",
            f"cert key {port} 1": f"cannot listen on 127.0.0.1:{port}: Address already in use",
        }.items():
            with self.subTest(arguments):
                result = self.run_command(PROXY, *arguments.split(), succeeds=False)
                self.assertIn(complaint, result.stderr)


if __name__ == "__main__":
    main()
