"""Clients for a server of bench/deployment.py: well-behaved ones, and ones that hang up."""

import contextlib
import os
import socket
import struct
import threading
import time

# The system's configuration may prefer a group that gbp does not serve. OpenSSL reads it when `ssl`
# is first imported, so a test takes that module from here.
os.environ["OPENSSL_CONF"] = os.devnull

import ssl

from deployment import PATIENCE, wait_until


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), PATIENCE)


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def request(path):
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode()


def expect_success(connection):
    answer = connection.recv(4096)
    if not answer.startswith(b"HTTP/1.1 200"):
        raise ConnectionError(f"the server answered {answer!r}")


class Client:
    """It checks the certificate, the name and the signature, and never resumes or retries."""

    def __init__(self, server, version=ssl.TLSVersion.TLSv1_3, authority=None):
        self.server = server
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.load_verify_locations(authority or server.certificate)
        self.context.minimum_version = self.context.maximum_version = version

    def visit(self, name="localhost"):
        with self.context.wrap_socket(connect(self.server), server_hostname=name) as connection:
            connection.sendall(request("/health"))
            expect_success(connection)

    def begin_handshake(self):
        """A connection that has sent its ClientHello. Its first write does the rest."""
        connection = self.context.wrap_socket(
            connect(self.server), server_hostname="localhost", do_handshake_on_connect=False
        )
        connection.setblocking(False)
        with contextlib.suppress(ssl.SSLWantReadError):
            connection.do_handshake()
        connection.settimeout(PATIENCE)
        return connection

    def say_hello(self, name="localhost", length=None):
        """A connection that has sent a ClientHello, or that much of one, and will send no more."""
        hello = ssl.MemoryBIO()
        with contextlib.suppress(ssl.SSLWantReadError):
            self.context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname=name).do_handshake()
        connection = connect(self.server)
        connection.sendall(hello.read()[:length])
        return connection


class Load:
    """Clients that keep visiting during a `with` block, which fails if any visit does."""

    def __init__(self, server):
        self.server = server
        self.outcomes = []
        self.ending = threading.Event()
        versions = [ssl.TLSVersion.TLSv1_3] * 3 + [ssl.TLSVersion.TLSv1_2]
        self.threads = [
            threading.Thread(target=self.keep_visiting, args=(Client(server, version),))
            for version in versions
        ]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.ending.set()
        for thread in self.threads:
            thread.join()
        if failures := [outcome for outcome in self.outcomes if outcome]:
            raise AssertionError(
                f"{len(failures)} of {len(self.outcomes)} visits failed, first with"
                f" {failures[0]!r}\n{self.server.output()}"
            )

    def keep_visiting(self, client):
        while not self.ending.is_set():
            try:
                self.outcomes.append(client.visit())
            except OSError as error:
                self.outcomes.append(error)
                time.sleep(0.1)

    def let_pass(self, visits):
        goal = len(self.outcomes) + visits
        wait_until(lambda: len(self.outcomes) >= goal, f"{visits} more visits have ended")
