"""Divides the rows that the page needs into runs of a few minutes each."""

import re
from dataclasses import dataclass

from .catalogue import SOURCES
from .model import Setting


@dataclass(frozen=True)
class Part:
    name: str
    repetitions: int
    starts: tuple[str, ...]  # of the rows that it takes, unless an earlier part has
    setting: Setting = Setting.USUAL


_CURVES = "x25519_derive|ed25519_(sign|verify)|p256_verify"
_MAIN_KERNELS = (
    f"kernel/({_CURVES}|x25519_keygen|p256_(nonce|sign|ecdh)|rsa[0-9]+_private|mldsa65_[a-z]+)/",
    "(kernel|latency)/p384_(sign|verify|ecdh)/",
    "kernel/mlkem768_(keygen|encaps|decaps/cuda/key:seed)",
    "kernel/(aes128_(ctr|gcm|cbc_encrypt)|sha256|hmac_sha1)/",
    f"bulk/({_CURVES}|mlkem768_encaps|mldsa65_verify|sha256)/",
    "(manykeys|pinned|signer)/",
    "request/(x25519_derive|p256_(precomputed_)?sign)/.*callers:8",
    f"latency/({_CURVES}|p256_ecdh|rsa[0-9]+_private|(x25519)?mlkem768_encaps)/",
)
_MAIN_PROVIDER = (
    f"evp1?/({_CURVES}|p(256|384)_sign|rsa2048_private|(x25519)?mlkem768_[a-z]+)/",
    "handshake/(sync_|.*by:callback)",
)

# The most telling first.
PARTS = (
    Part("main-library", 5, _MAIN_KERNELS),
    Part("main-provider", 5, _MAIN_PROVIDER),
    Part("scale", 1, ("scale/",)),
    Part("load", 1, ("open/",)),
    Part("provider", 1, ("(evp|openssl1?)/.*callers", "(handshake|resumed|cpu1|idle)/")),
    Part("symmetric", 1, ("[a-z]+/(sha|hmac|aes)",)),
    Part("library", 1, ("(?!parity|overflow)",)),
    Part("routing", 1, ("",)),
    Part("limited-queues", 1, ("",), Setting.LIMITED_QUEUES),
    Part("own-mlkem", 1, ("",), Setting.OWN_MLKEM),
)


def part_of(row: str, setting: Setting) -> Part:
    return next(
        part for part in PARTS if part.setting == setting and re.match("|".join(part.starts), row)
    )


def rows_of(part: Part) -> list[str]:
    """As regular expressions."""
    return sorted({row for one in SOURCES for row in one.rows if part_of(row, one.setting) is part})
