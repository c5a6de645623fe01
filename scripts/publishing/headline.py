"""The README's table, which repeats some of the rates."""

from .model import Cell, Figure, Figures, Table
from .operations import OPERATIONS

TITLES = {
    "x25519_derive": "X25519 derivation",
    "p256_sign": "ECDSA P-256 signing",
    "p256_verify": "ECDSA P-256 verification",
    "p384_sign": "ECDSA P-384 signing",
    "ed25519_sign": "Ed25519 signing",
    "ed25519_verify": "Ed25519 verification",
    "rsa2048_private": "RSA-2048 signing",
    "mlkem768_encaps": "ML-KEM-768 encapsulation",
    "x25519mlkem768_encaps": "X25519MLKEM768, the server's side",
    "mldsa65_sign": "ML-DSA-65 signing",
    "mldsa65_verify": "ML-DSA-65 verification",
}


def fastest(key: str, *kinds: str) -> Cell:
    def cell(figures: Figures) -> Figure | str:
        sources = [OPERATIONS[key].source(kind) for kind in kinds]
        found = [figures[source] for source in sources if source is not None and source in figures]
        return max(found, key=lambda figure: figure.value) if found else ""

    return cell


HEADLINE = Table(
    "headline",
    ["Operation", "Unmodified OpenSSL, all cores", "The provider, through EVP", "The library"],
    [
        [title, fastest(key, "openssl"), fastest(key, "evp"), fastest(key, "bulk", "request")]
        for key, title in TITLES.items()
    ],
)
