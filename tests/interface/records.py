"""The first release's records and prepared keys, made from the standards' numbers."""

import hashlib
import struct

ED25519_ORDER = 2**252 + 27742317777372353535851937790883648493


def noise(label, size):
    return hashlib.shake_128(label.encode()).digest(size)


def record(*fields):
    """Pads to the alignment that nearly all records have."""
    joined = b"".join(fields)
    return joined + bytes(-len(joined) % 16)


def limbs(number, bits=256):
    return number.to_bytes(bits // 8, "little")


def number(data, order="little"):
    return int.from_bytes(data, order)


def draw(seed=bytes(32), index=0):
    return record(seed, struct.pack("=I", index))


def piece(offset, size):
    """A slice of the arena."""
    return struct.pack("=2I", offset, size)


def ed25519_key(seed, public_key):
    digest = hashlib.sha512(seed).digest()
    scalar = number(digest[:32]) & 2**254 - 8 | 2**254
    return limbs((scalar << 256) % ED25519_ORDER) + digest[32:] + public_key


class Rsa:
    E = 65537
    STEPS_TO_PRIMES = ((2048, 48, 370), (3072, 42, 52), (4096, 486, 108))

    def __init__(self, bits, *steps):
        half = bits // 2
        p, q = (
            (number(noise(label, half // 8)) | 3 << half - 2 | 1) + step
            for label, step in zip("pq", steps, strict=True)
        )
        self.bits, self.n = bits, p * q
        self.public_key = (
            self.modulus(self.n, bits) + limbs(self.E, bits) + limbs(self.E.bit_length(), 32)
        )
        halves = (self.modulus(f, half) + limbs(pow(self.E, -1, f - 1) - 1, half) for f in (p, q))
        self.private_key = self.public_key + b"".join(halves) + limbs(q * pow(q, -1, p), bits)

    @staticmethod
    def modulus(value, bits):
        return limbs(value, bits) + limbs(pow(2, 5 * bits // 2, value), bits)


def mldsa_key(expanded, k, l):  # noqa: E741 (FIPS 204's names)
    """A, s1, s2 and t0, all transformed, and then K and tr."""
    q, eta, s_bits = (8380417, 4, 4) if k == 6 else (8380417, 2, 3)
    zetas = [pow(1753, int(f"{i:08b}"[::-1], 2), q) for i in range(256)]

    def sample(row, column):
        stream = hashlib.shake_128(expanded[:32] + bytes([column, row])).digest(3 * 280)
        candidates = (number(stream[i : i + 3]) % 2**23 for i in range(0, len(stream), 3))
        return [x for x in candidates if x < q][:256]

    def transformed(offset, bits, top):
        packed = number(expanded[offset : offset + 32 * bits])
        f = [top - (packed >> bits * i) % 2**bits for i in range(256)]
        for half in 128, 64, 32, 16, 8, 4, 2, 1:
            for i in (i for i in range(256) if not i & half):
                t = zetas[(256 + i) // (2 * half)] * f[i + half]
                f[i], f[i + half] = (f[i] + t) % q, (f[i] - t) % q
        return f

    t0 = 128 + 32 * s_bits * (l + k)
    polynomials = [
        *(sample(row, column) for row in range(k) for column in range(l)),
        *(transformed(128 + 32 * s_bits * i, s_bits, eta) for i in range(l + k)),
        *(transformed(t0 + 32 * 13 * i, 13, 2**12) for i in range(k)),
    ]
    return b"".join(struct.pack("=256i", *f) for f in polynomials) + expanded[32:128]
