"""vsftpd and stunnel under gbp: with its own back end, with gbpd, and with gbpd absent."""

import contextlib
import os
import socket
import sys
import time
from pathlib import Path

# The system's configuration may prefer a group that gbp does not serve.
os.environ["OPENSSL_CONF"] = os.devnull

import ftplib
import ssl

from deployment import PATIENCE, find_program, free_port, obstacle, wait_until
from harness import BACKEND, GBP, CommandTest, main, running_daemon

VISITS = 80  # with a pause after each, so that the provider has time to warm up


class OtherServerTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)
        self.env.update(OPENSSL_CONF=os.devnull, GBP_STOCK_MEMORY="1M")
        request = "req -x509 -newkey ec -pkeyopt group:P-256 -nodes -subj /CN=localhost"
        self.openssl(f"{request} -addext basicConstraints=CA:true -keyout key.pem -out cert.pem")
        self.client = ssl.create_default_context(cafile=self.folder / "cert.pem")
        self.port = free_port()

    def each_way(self, program, configuration, visit):
        (self.folder / "server.conf").write_text(configuration)
        command = GBP, "run", "--", find_program(program), self.folder / "server.conf"
        for backend, has_daemon in (BACKEND, False), ("daemon", True), ("daemon", False):
            with (
                self.subTest(backend=backend, has_daemon=has_daemon),
                contextlib.ExitStack() as stack,
            ):
                if has_daemon:
                    stack.enter_context(
                        running_daemon(self.env["GBP_SOCKET"], "--backend", BACKEND)
                    )
                server = stack.enter_context(self.background(*command, GBP_BACKEND=backend))
                wait_until(self.is_listening, f"{program} listens")
                visit(server, has_daemon or backend != "daemon")
                self.assertIsNone(server.poll())

    def is_listening(self):
        return f":{self.port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()

    def test_vsftpd_whose_standard_error_is_its_client(self):
        for name in "files", "empty":
            (self.folder / name).mkdir(0o755)
        (self.folder / "files/note").write_text("hello")
        (self.folder / "files/note").chmod(0o644)

        def download(_server, _has_backend):
            with ftplib.FTP_TLS(context=self.client) as session:
                session.connect("127.0.0.1", self.port, PATIENCE)
                session.host = "localhost"
                session.login()
                session.prot_p()
                for _ in range(VISITS):
                    pieces = []
                    session.retrbinary("RETR note", pieces.append)
                    self.assertEqual(pieces, [b"hello"])
                    time.sleep(0.01)

        self.each_way(
            "vsftpd",
            f"listen=YES\nlisten_address=127.0.0.1\nlisten_port={self.port}\n"
            f"anonymous_enable=YES\nftp_username=daemon\nanon_root={self.folder}/files\n"
            f"secure_chroot_dir={self.folder}/empty\n"
            "ssl_enable=YES\nallow_anon_ssl=YES\nrequire_ssl_reuse=NO\n"
            f"rsa_cert_file={self.folder}/cert.pem\nrsa_private_key_file={self.folder}/key.pem\n",
            download,
        )

    def test_stunnel_with_a_small_thread_for_each_client(self):
        application = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        application.settimeout(PATIENCE)

        def visit():
            near = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
            with self.client.wrap_socket(near, server_hostname="localhost") as tunnel:
                tunnel.sendall(b"hello")
                with application.accept()[0] as far:
                    self.assertEqual(far.recv(10), b"hello")
            time.sleep(0.01)

        def tunnel_often(server, has_backend):
            for _ in range(VISITS):
                visit()
            self.assertIn(("p256_sign", "cpu"), self.used(server.pid))
            if has_backend:
                stock = "x25519_keygen", "stock"
                wait_until(
                    lambda: visit() or stock in self.used(server.pid), "keys come from stock"
                )

        self.each_way(
            "stunnel4",
            "foreground = quiet\nsyslog = no\npid =\n[tunnel]\n"
            f"accept = 127.0.0.1:{self.port}\nconnect = 127.0.0.1:{application.getsockname()[1]}\n"
            f"cert = {self.folder}/cert.pem\nkey = {self.folder}/key.pem\n",
            tunnel_often,
        )


if __name__ == "__main__":
    if reason := obstacle("vsftpd") or obstacle("stunnel4"):
        print(f"skipped: {reason}")
        sys.exit(77)
    main()
