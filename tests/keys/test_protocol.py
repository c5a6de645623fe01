"""What gbpd does with requests that a client forms by hand, alone and in a session's batches."""

import contextlib
import hashlib
import signal
import socket
import struct
import sys
from pathlib import Path

from deployment import wait_until
from harness import BACKEND, GBPD, main, running_daemon
from held_keys import KeyTest, der_in, has_mldsa, token_in

sys.path.append(str(Path(__file__).parents[1] / "interface"))
import wire

SIGNING = 3
ECDSA, PKCS1, PSS, ED25519, MLDSA = range(1, 6)
SHA256 = 2
SIGNATURE, UNKNOWN_KEY, WRONG_TOKEN, BAD_REQUEST = 1, 2, 4, 6
SHORT, LONG = wire.Format(9000, 1, 84, 516, 0), wire.Format(9001, 1, 84, 4632, 0)
MESSAGE = b"hello"
DIGEST = hashlib.sha256(MESSAGE).digest()
ON_BACKEND = 'gbpd_held_signatures_total{path="backend"}'


class ProtocolTest(KeyTest):
    def header(self, stem, scheme, hashes=(SHA256, SHA256), salt=32):
        name = hashlib.sha256(der_in(self.read(f"{stem}.pub").decode())).digest()
        token = token_in(self.folder / f"{stem}.ref")
        return name + token + struct.pack("=3Bx2I", scheme, *hashes, salt, 0)

    def call(self, message):
        connection, _ = wire.greet(self.socket, SIGNING)
        with connection:
            connection.send(struct.pack("=I", len(message)) + message)
            reply = connection.recv(8192)
        return reply[4], reply[5:]

    def batch(self, header, data, count=1, kernel=SHORT):
        with contextlib.closing(wire.Client(self.socket)) as client:
            record = header + struct.pack("=2I", 0, len(data))
            answer, items = client.command(kernel, [record] * count, data)
        self.assertEqual({answer, *(status for status, _ in items)}, {wire.OK})
        return [(out[0], out[4 : 4 + int.from_bytes(out[2:4], sys.byteorder)]) for _, out in items]

    def verify(self, stem, signature, options=""):
        (self.folder / "message").write_bytes(MESSAGE)
        (self.folder / "made").write_bytes(signature)
        check = f"pkeyutl -verify -rawin -pubin -inkey {stem}.pub -sigfile made -in message"
        self.openssl(f"{check} {options}")

    def test_a_request_that_does_not_suit_its_key_gets_no_signature(self):
        self.start()
        self.hold("rsa", "RSA-2048")
        self.hold("ec")
        good = self.header("rsa", PKCS1)
        cases = [
            (bytes(32) + good[32:], DIGEST, UNKNOWN_KEY),
            (good[:32] + bytes(32) + good[64:], DIGEST, WRONG_TOKEN),
            (good[:32] + self.header("ec", PKCS1)[32:], DIGEST, WRONG_TOKEN),
            *((good, bytes(size), BAD_REQUEST) for size in (0, 31, 33, 255, 256)),
            *((self.header("rsa", n), DIGEST, BAD_REQUEST) for n in (0, ECDSA, ED25519, MLDSA, 6)),
            (self.header("rsa", PKCS1, (11, 0)), DIGEST, BAD_REQUEST),
            (self.header("rsa", PSS, (SHA256, 255)), DIGEST, BAD_REQUEST),
            *((self.header("rsa", PSS, salt=n), DIGEST, BAD_REQUEST) for n in (223, 2**32 - 2)),
            *((self.header("ec", ECDSA), bytes(size), BAD_REQUEST) for size in (0, 65)),
        ]
        for header, data, outcome in cases:
            self.assertEqual(self.call(header + data), (outcome, b""))
            self.assertEqual(self.batch(header, data), [(outcome, b"")])
        self.assertEqual(self.call(good[:-1]), (BAD_REQUEST, b""))
        self.assertEqual(self.call(good + DIGEST)[0], SIGNATURE)

    def test_the_back_end_signs_under_load_and_draws_afresh_for_each_item(self):
        self.start()
        pss = "-pkeyopt rsa_padding_mode:pss -pkeyopt rsa_pss_saltlen:32"
        cases = [
            ("P-256", ECDSA, "-digest sha256"),
            ("P-384", ECDSA, "-digest sha256"),
            ("RSA-2048", PKCS1, "-digest sha256"),
            ("RSA-2048", PSS, f"-digest sha256 {pss}"),
            ("ED25519", ED25519, ""),
        ]
        if BACKEND != "multibuffer" and has_mldsa():
            cases.append(("ML-DSA-44", MLDSA, ""))
        for kind, scheme, options in cases:
            stem = f"{kind}-{scheme}"
            self.hold(stem, kind)
            data = {ED25519: MESSAGE, MLDSA: self.mu(stem)}.get(scheme, DIGEST)
            count, kernel = (24, LONG) if scheme == MLDSA else (16 if "RSA" in kind else 200, SHORT)
            before = self.metric(ON_BACKEND)
            made = []

            batch = self.header(stem, scheme), data, count, kernel

            def has_batched(request=batch, to=made, n=before):
                to += self.batch(*request)
                return self.metric(ON_BACKEND) > n

            wait_until(has_batched, f"the back end signs with {kind}")
            self.assertEqual({outcome for outcome, _ in made}, {SIGNATURE})
            self.assertEqual(len(set(made)), 1 if scheme in (PKCS1, ED25519) else len(made))
            for _, signature in made[0], made[-2], made[-1]:
                self.verify(stem, signature, options)

    def mu(self, stem):
        key_hash = hashlib.shake_256(der_in(self.read(f"{stem}.pub").decode())[22:]).digest(64)
        return hashlib.shake_256(key_hash + bytes(2) + MESSAGE).digest(64)

    def test_it_signs_without_a_card(self):
        for backend in "auto", "cuda":
            options = "--backend", backend, "--keys", self.keys
            with running_daemon(self.socket, *options, env=self.env | {"CUDA_VISIBLE_DEVICES": ""}):
                self.hold(backend)
                made = self.batch(self.header(backend, ECDSA), DIGEST, 200)
                self.assertEqual({outcome for outcome, _ in made}, {SIGNATURE})
                self.verify(backend, made[-1][1], "-digest sha256")

    def test_a_restart_in_place_keeps_the_service_managers_socket(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            listener.bind(self.socket)
            listener.listen()
            inode = Path(self.socket).stat().st_ino
            activate = "sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh"
            with self.daemon(before=activate, stdin=listener) as daemon:
                self.hold("site")
                daemon.send_signal(signal.SIGUSR2)
                next(line for line in daemon.stderr if "with 1 held key" in line)
                self.sign("site")
                daemon.terminate()
                self.assertEqual(daemon.wait(60), 0)
            self.assertEqual(Path(self.socket).stat().st_ino, inode)
        command = *activate, GBPD, "--backend", "host"
        self.assertIn("ListenSequentialPacket", self.run_command(*command, succeeds=False).stderr)


if __name__ == "__main__":
    main()
