"""gbpd with a client that reads none of its headers, and the provider with another release's gbpd.

Each kernel is given records that are laid out by hand, under the layout version that they belong
to. So a field that moves, or a prepared key that changes its form, fails here even if it keeps its
size. Raise that kernel's `layout_version` then, and change its records and its version here.
"""

import contextlib
import hashlib
import tempfile
import unittest

import wire
from harness import GBP, STRICT, WITH_GBP, CommandTest, main, running_daemon
from records import (
    ED25519_ORDER,
    Rsa,
    draw,
    ed25519_key,
    limbs,
    mldsa_key,
    noise,
    number,
    piece,
    record,
)

# RFC 7748, section 6.1.
X25519_PRIVATE = bytes.fromhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
X25519_PUBLIC = bytes.fromhex("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a")
P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
P384_ORDER = 2**384 - 0x389CB27E0BC8D220A7E5F24DB74F58851313E695333AD68D
P256_BASE = bytes.fromhex(
    "6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296"
    "4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5"
)
YES, NO = b"\1", b"\0"
LAYOUT_VERSIONS = {}  # by kernel id, for those that are not at version 1
DERIVE = wire.Format(101, 1, 64, 32, 0)


class IndependentClientTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        cls.path = stack.enter_context(tempfile.TemporaryDirectory()) + "/gbpd.sock"
        stack.enter_context(running_daemon(cls.path, "--backend", "host"))
        cls.client = stack.enter_context(contextlib.closing(wire.Client(cls.path)))

    def ask(self, kernel, out_size, *fields, arena=b"", key_size=0, status=wire.OK):
        one = record(*fields) if len(fields) > 1 else fields[0]  # a single field is not padded
        version = LAYOUT_VERSIONS.get(kernel, 1)
        answer, ((own, output),) = self.client.command(
            wire.Format(kernel, version, len(one), out_size, key_size), [one], arena
        )
        self.assertEqual((answer, own), (wire.OK, status), f"kernel {kernel}")
        return output

    def test_the_control_block(self):
        good, bad = X25519_PRIVATE + limbs(9), X25519_PRIVATE + limbs(0)
        beat = self.client.memory[wire.HEARTBEAT : wire.HEARTBEAT + 4]
        for slot in 0, 9, 1023:
            answer, items = self.client.command(DERIVE, [bad, good], slot=slot)
            self.assertEqual((answer, items[0][0]), (wire.OK, wire.INVALID_INPUT))
            self.assertEqual(items[1], (wire.OK, X25519_PUBLIC))
            self.assertEqual(self.client.memory[slot // 8], 0)
        self.assertNotEqual(self.client.memory[wire.HEARTBEAT : wire.HEARTBEAT + 4], beat)
        self.assertEqual(self.client.command(DERIVE, []), (wire.OK, []))

    def test_another_layout_version_is_unsupported(self):
        later = DERIVE._replace(layout_version=DERIVE.layout_version + 1)
        self.assertEqual(self.client.command(later, []), (wire.UNSUPPORTED, []))

    def test_another_protocol_version_is_refused(self):
        for version in wire.VERSION - 1, wire.VERSION + 1:
            ours, files = wire.greet(self.path, wire.SESSION, version, wire.WRONG_VERSION)
            ours.close()
            self.assertEqual(files, [])

    def test_the_statistics(self):
        ours, files = wire.greet(self.path, wire.STATISTICS)
        with ours:
            self.assertEqual(files, [])
            self.assertIn(b"\ngbpd_clients 1\n", ours.recv(1 << 20))

    def test_x25519(self):
        pair = self.ask(100, 64, draw())
        self.assertEqual(self.ask(101, 32, pair[:32], limbs(9)), pair[32:])
        others = {self.ask(100, 64, other) for other in (draw(index=1), draw(noise("seed", 32)))}
        self.assertEqual(len(others - {pair}), 2)

    def check_nist_curve(self, first, size, n, other_point):
        pair = self.ask(first, 3 * size, draw())
        private_key, public_key, digest = pair[:size], pair[size:], noise("digest", size)
        other_private, other_public = other_point
        shared = self.ask(first + 1, size, private_key, other_public)
        self.assertEqual(self.ask(first + 1, size, other_private, public_key), shared)
        d = number(private_key, "big")

        nonce = self.ask(first + 3, 2 * size, draw(index=1))
        r, inverse = number(nonce[:size]), number(nonce[size:]) * pow(2, -16 * size, n)
        s = (number(digest, "big") + r * d) * inverse % n
        from_nonce = r.to_bytes(size, "big") + s.to_bytes(size, "big")
        signed = self.ask(first + 2, 2 * size, draw(), d.to_bytes(size, "little"), digest)
        for signature in from_nonce, signed:
            self.ask(first + 4, 1, public_key, signature, digest)
            self.ask(first + 4, 1, public_key, signature, bytes(size), status=wire.BAD_SIGNATURE)

    def test_p256(self):
        self.check_nist_curve(200, 32, P256_ORDER, ((1).to_bytes(32, "big"), P256_BASE))

    def test_p384(self):
        other = self.ask(210, 144, draw(index=2))
        self.check_nist_curve(210, 48, P384_ORDER, (other[:48], other[48:]))

    def test_ed25519(self):
        pair = self.ask(300, 64, draw())
        seed, public_key, arena = pair[:32], pair[32:], noise("message", 48)
        key, message = ed25519_key(seed, public_key), piece(16, 20)
        signature = self.ask(301, 64, key, message, NO, bytes(7), seed, arena=arena)
        self.ask(302, 1, public_key, signature, message, NO, bytes(35), arena=arena)

        # For a long message the client hashes, and gives the nonce or the challenge.
        nonce, challenge = (
            limbs(number(hashlib.sha512(before + arena[16:36]).digest()) % ED25519_ORDER)
            for before in (key[32:64], signature[:32] + public_key)
        )
        committed = self.ask(301, 64, bytes(32), nonce, public_key, piece(0, 0), YES, bytes(39))
        self.assertEqual(committed, signature[:32] + nonce)
        self.ask(302, 1, public_key, signature, piece(0, 0), YES, bytes(3), challenge)

    def test_rsa(self):
        for index, row in enumerate(Rsa.STEPS_TO_PRIMES):
            key = Rsa(*row)
            size = key.bits // 8
            root = number(noise("block", size - 1))
            x, y = limbs(root, key.bits), limbs(pow(root, key.E, key.n), key.bits)
            private, public = key.private_key, key.public_key
            fields, key_size = (y, draw(), piece(0, len(private))), len(record(private))
            found = self.ask(400 + index, size, *fields, arena=private, key_size=key_size)
            self.assertEqual(found, x)
            unpadded, key_size = x + piece(0, len(public)), len(record(public))
            found = self.ask(410 + index, size, unpadded, arena=public, key_size=key_size)
            self.assertEqual(found, y)

    def test_mlkem_and_kyber(self):
        for first, k, text_size in (500, 2, 768), (501, 3, 1088), (502, 4, 1568), (503, 3, 1088):
            pair = self.ask(first, 96 + 384 * k, draw())
            seed, public_key = pair[:64], pair[64:]
            expanded = self.ask(first + 10, 96 + 768 * k, seed)
            self.assertEqual(expanded[384 * k : -64], public_key)
            secrets = {}
            for is_drawn in YES, NO:
                sealed = self.ask(first + 20, text_size + 32, public_key, draw(), is_drawn)
                text, secrets[is_drawn] = sealed[:-32], sealed[-32:]
                self.assertEqual(self.ask(first + 30, 32, seed, text), secrets[is_drawn])
                self.assertEqual(self.ask(first + 40, 32, expanded, text), secrets[is_drawn])
            self.assertNotEqual(secrets[YES], secrets[NO])
            if first != 503:  # FIPS 203, Algorithm 17, for a message of zeros; 503 is Kyber
                hashed = bytes(32) + hashlib.sha3_256(public_key).digest()
                self.assertEqual(secrets[NO], hashlib.sha3_512(hashed).digest()[:32])

    def test_x25519mlkem768(self):
        pair = self.ask(501, 1248, draw())
        answer = self.ask(600, 1184, pair[64:], X25519_PUBLIC, draw())
        lattice = self.ask(531, 32, pair[:64], answer[:1088])
        curve = self.ask(101, 32, X25519_PRIVATE, answer[1088:1120])
        self.assertEqual(answer[1120:], lattice + curve)

    def test_mldsa(self):
        message, context = b"a message", b"a context"
        encoded = bytes([0, len(context)]) + context + message
        for first, k, l, key_size, size in (  # noqa: E741 (FIPS 204's names)
            (700, 4, 4, 2560, 2432),
            (701, 6, 5, 4032, 3312),
            (702, 8, 7, 4896, 4640),
        ):
            pair = self.ask(first, 64 + 320 * k, draw())
            seed, public_key = pair[:32], pair[32:]
            both = self.ask(first + 10, key_size + len(public_key), seed)
            self.assertEqual(both[key_size:], public_key)
            key = mldsa_key(both, k, l)
            mu = hashlib.shake_256(both[64:128] + encoded).digest(64)

            signatures = set()
            for form, (text, extra) in enumerate([(message, context), (encoded, b""), (mu, b"")]):
                arena = key + text.ljust(64) + extra
                slices = piece(len(key), len(text)) + piece(len(key) + 64, len(extra))
                fields = bytes([0, form, 0, 0]), piece(0, len(key)), slices
                signature = self.ask(
                    first + 20, size, draw(), *fields, arena=arena, key_size=len(key)
                )
                self.ask(first + 30, 1, public_key, signature, slices, bytes([form]), arena=arena)
                signatures.add(signature[: size - 16])  # the rest may be padding
            self.assertEqual(len(signatures), 1)


class OtherDaemonTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.path = self.env["GBP_SOCKET"]
        self.env.update(GBP_BACKEND="daemon", GBP_OFFLOAD="always", GBP_PRECOMPUTE="no")
        self.env["GBP_DEADLINE"] = "60s"

    def certify(self, **options):
        """Makes an Ed25519 key and a signature in one process, and checks both."""
        request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -config /dev/null"
        complaint = self.with_gbp(f"{request} -keyout key -out cert", **options).stderr
        self.openssl("verify -check_ss_sig -CAfile cert cert")
        return complaint

    def test_the_provider_speaks_this_version(self):
        with wire.OtherDaemon(self.path, {100: X25519_PRIVATE + X25519_PUBLIC}) as daemon:
            self.with_gbp("genpkey -algorithm X25519 -outform DER -out key", **STRICT)
        self.assertTrue(self.read("key").endswith(X25519_PRIVATE))
        hello = wire.MESSAGE.pack(wire.MAGIC, wire.VERSION, wire.SESSION)
        self.assertEqual(daemon.greetings, [hello])

    def test_with_a_daemon_of_another_version_the_cpu_computes(self):
        for version, rest in (wire.VERSION - 1, b""), (wire.VERSION + 1, noise("longer", 100)):
            refusal = wire.MESSAGE.pack(wire.MAGIC, version, wire.WRONG_VERSION) + rest
            with wire.OtherDaemon(self.path, reply=refusal) as daemon:
                complaint = self.certify()
            self.assertIn("(gbpd speaks another version of the protocol); using the CPU", complaint)
            self.assertEqual(daemon.asked, [])

    def test_an_operation_that_an_older_daemon_lacks_does_not_end_the_session(self):
        with wire.OtherDaemon(self.path) as daemon:
            complaint = self.certify()
        self.assertEqual((len(daemon.greetings), set(daemon.asked)), (1, {300, 301}))
        self.assertEqual(complaint.count("does not run this kernel; using the CPU"), 1)

    def test_an_operation_that_it_lacks_is_no_fault(self):
        server = "s_server -www -accept 127.0.0.1:0 -key key -cert cert -groups X25519"
        with wire.OtherDaemon(self.path):
            self.assertIn("using the CPU", self.certify(**STRICT))
            with self.background(*WITH_GBP, *server.split(), **STRICT) as process:
                address = next(line for line in process.stdout if "ACCEPT" in line).split()[1]
                self.openssl(f"s_client -ign_eof -connect {address}", stdin="GET / HTTP/1.0\n\n")
                text = self.run_command(GBP, "stats", str(process.pid)).stdout
        self.assertIn('gbp_cpu_operations_total{op="x25519_derive",reason="unsupported"', text)
        self.assertNotIn("gbp_device_healthy{", text)

    def test_an_unknown_answer_is_a_fault(self):
        with wire.OtherDaemon(self.path, refusal=200):
            self.assertIn("unknown status; using the CPU", self.certify())

    def test_an_unknown_verdict_is_a_refusal(self):
        with wire.OtherDaemon(
            self.path, reply=wire.MESSAGE.pack(wire.MAGIC, wire.VERSION, 200)
        ) as daemon:
            self.assertIn("(gbpd refused); using the CPU", self.certify())
        self.assertEqual(daemon.asked, [])

    def test_a_later_daemons_metrics_come_whole(self):
        text = "".join(f'gbpd_operations_total{{op="later_{i}"}} 1\n' for i in range(3000))
        with wire.OtherDaemon(self.path, statistics=text.encode()):
            shown = self.run_command(GBP, "stats", "--socket", self.path).stdout
        self.assertTrue(shown.endswith(text))


if __name__ == "__main__":
    main()
