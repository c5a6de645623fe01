"""The public-key operations, and the names of their rows on a card."""

from dataclasses import dataclass

from .model import Source

RATE = "items_per_second"
ALL_CORES = "callers:[0-9]+"


def millions(*rows: str) -> Source:
    return Source(rows, RATE, 1e-6)


def milliseconds(row: str) -> Source:
    return Source((row,), "ms")


@dataclass(frozen=True)
class Operation:
    key: str  # its name, and perhaps a slash and a form
    kinds: str  # those that it has beside `kernel`
    variant: str = ""  # of its rows in the library
    callers: int = 8  # in `request`
    jobs: int = 1024  # in `evp`
    kernel: str = ""  # if that has another name
    in_library: str = ""  # if its other rows there have another name

    @property
    def name(self) -> str:
        return self.key.split("/")[0]

    @property
    def label(self) -> str:
        return ", ".join([f"`{self.name}`", *self.key.split("/")[1:]])

    def source(self, kind: str) -> Source | None:
        """In millions a second, or for a latency in milliseconds."""
        if kind not in ("kernel", *self.kinds.replace("openssl", "openssl openssl1 core").split()):
            return None
        library = f"{self.in_library or self.name}/cuda{self.variant}"
        one_core = f"openssl1/{self.name}/callers:1/jobs:0"
        return {
            "kernel": millions(f"kernel/{self.kernel or self.name}/cuda{self.variant}"),
            "bulk": millions(f"bulk/{library}"),
            "request": millions(f"request/{library}/callers:{self.callers}"),
            "evp": millions(f"evp/{self.name}/cuda/{ALL_CORES}/jobs:{self.jobs}"),
            "openssl": millions(f"openssl/{self.name}/{ALL_CORES}/jobs:0"),
            "openssl1": millions(one_core),
            "latency": milliseconds(f"latency/{library}/idle_us:200"),
            "span": milliseconds(f"latency/{library}/span/idle_us:200"),
            "lone": milliseconds(f"lone/{library}/idle_us:200"),
            "core": Source((one_core,), RATE, 1e3, inverted=True),
            "multibuffer": Source((f"multibuffer/{self.name}",), RATE, 1e-3),
        }[kind]


_USUAL = "bulk evp openssl latency lone"
_BATCHED = f"{_USUAL} multibuffer"

OPERATIONS = {
    operation.key: operation
    for operation in (
        Operation("x25519_keygen", ""),
        Operation("x25519_derive", f"{_BATCHED} request"),
        Operation("p256_keygen", ""),
        Operation("p256_ecdh", _BATCHED),
        Operation("p256_sign", "request evp openssl multibuffer latency lone", "/keys:10000"),
        Operation(
            "p256_sign/precomputed",
            "request",
            "/keys:10000",
            kernel="p256_nonce",
            in_library="p256_precomputed_sign",
        ),
        Operation("p256_verify", _BATCHED),
        Operation("p384_keygen", ""),
        Operation("p384_ecdh", _BATCHED),
        Operation("p384_sign", "request evp openssl multibuffer latency lone", "/keys:10000"),
        Operation("p384_verify", _BATCHED),
        Operation("ed25519_keygen", ""),
        Operation("ed25519_sign", f"{_BATCHED} request", "/keys:10000"),
        Operation("ed25519_verify", _BATCHED),
        Operation("rsa2048_private", f"{_BATCHED} request", callers=4),
        Operation("rsa3072_private", _BATCHED),
        Operation("rsa4096_private", _BATCHED),
        Operation("rsa2048_public", "bulk"),
        Operation("mlkem768_keygen", "evp openssl", jobs=32),
        Operation("mlkem768_encaps", f"{_USUAL} span", jobs=512),
        Operation("mlkem768_decaps", _USUAL, "/key:seed", jobs=512),
        Operation("mlkem768_decaps/expanded", "bulk", "/key:expanded"),
        Operation("x25519mlkem768_encaps", f"{_USUAL} span", jobs=512),
        Operation("mldsa65_keygen", ""),
        Operation("mldsa65_sign", _USUAL),
        Operation("mldsa65_verify", _USUAL),
    )
}
