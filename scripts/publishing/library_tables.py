"""The tables of the library's rates and latencies, each beside its peers."""

from . import peers
from .model import Cell, Setting, Source, Table, rounded
from .operations import OPERATIONS, RATE, Operation, millions

RATE_KINDS = ("kernel", "bulk", "request", "evp", "openssl", "openssl1")
SYMMETRIC_KINDS = ("kernel", "bulk", "openssl")


def rates_of(operation: Operation) -> list[Cell]:
    cpu, gpu = peers.best("cpu", operation.key), peers.best("gpu", operation.key)
    ceiling = peers.CEILINGS.get(operation.key)
    return [
        operation.label,
        *(operation.source(kind) or "" for kind in RATE_KINDS),
        cpu.shown(operation.key) if cpu else "",
        f"{gpu.shown(operation.key)} ({gpu.name}, {gpu.kind})" if gpu else "",
        rounded(ceiling.millions, 2) if ceiling else "",
    ]


RATES = Table(
    "rates",
    ["Operation", *(f"`{kind}`" for kind in RATE_KINDS), "crypto_mb", "Other kernels", "Ceiling"],
    [rates_of(operation) for operation in OPERATIONS.values()],
)


def kernels_of(scheme: str, *operations: str) -> list[Cell]:
    return [f"`{scheme}`", *(millions(f"kernel/{scheme}_{one}") for one in operations)]


OTHER_SETS = Table(
    "other sets",
    ["Set", "`keygen`", "`encaps` or `sign`", "`decaps` or `verify`"],
    [
        *(
            kernels_of(scheme, "keygen/cuda", "encaps/cuda", "decaps/cuda/key:seed")
            for scheme in ("mlkem512", "mlkem1024")
        ),
        *(
            kernels_of(scheme, "keygen/cuda", "sign/cuda", "verify/cuda")
            for scheme in ("mldsa44", "mldsa87")
        ),
    ],
)

OTHER_UNITS = Table(
    "other units",
    ["Operation", "Form", "Millions a second"],
    [["`mlkem768_encaps`", "`tensor`", millions("tensor/mlkem768_encaps/cuda")]],
)

OTHER_LOADS = Table(
    "other loads",
    ["Operation", "Load", "Millions a second"],
    [
        ["`rsa2048_private`", "1,000 keys in turn", millions("manykeys/rsa2048_private/cuda")],
        ["`x25519_derive`", "one thread", millions("request/x25519_derive/cuda/callers:1")],
        [
            "`x25519_derive`",
            "one thread, through the provider (`evp1`)",
            millions(*(f"evp1/x25519_derive/cuda/callers:1/jobs:{n}" for n in (640, 768, 1024))),
        ],
        [
            "`p256_sign`",
            "4 threads, one key",
            millions("request/p256_sign/cuda/keys:1/callers:4"),
        ],
        [
            "`p256_sign`",
            "4 threads, 10,000 keys",
            millions("request/p256_sign/cuda/keys:10000/callers:4"),
        ],
        [
            "`p256_sign`, precomputed",
            "12 threads, 262,144 nonces in stock",
            millions("stock:262144/p256_precomputed_sign/cuda/keys:10000/callers:12"),
        ],
    ],
    labels=2,
)

FINISH = Table(
    "finish",
    ["Operation", "From stock (`finish`), µs"],
    [
        [
            "`p256_sign`, precomputed",
            Source(("finish/p256_precomputed_sign/cuda/keys:10000",), RATE, 1e6, inverted=True),
        ]
    ],
)


def on_a_core(operation: Operation) -> Source | None:
    """OpenSSL has only one form of each operation."""
    return OPERATIONS[operation.name].source("core")


def latencies_of(operation: Operation) -> list[Cell]:
    peer = peers.quickest(operation.key)
    return [
        operation.label,
        *(operation.source(kind) or "" for kind in ("latency", "span", "lone")),
        on_a_core(operation) or "",
        f"{peer.ms_for_256[operation.key]:g} ({peer.name}, {peer.kind})" if peer else "",
    ]


LATENCY = Table(
    "latency",
    [
        "Operation",
        "256 requests (`latency`)",
        "As one span",
        "One (`lone`)",
        "One on a core, with OpenSSL",
        "256 in other kernels",
    ],
    [latencies_of(operation) for operation in OPERATIONS.values() if operation.source("lone")],
)


def beside(label: str, setting: Setting) -> list[Cell]:
    rows = [f"beside/x25519_derive/cuda/rsa2048:{count}" for count in (0, 256, 16384)]
    return [label, *(Source((row,), "ms", setting=setting) for row in rows)]


BESIDE = Table(
    "beside",
    ["RSA requests in flight", "None", "256", "16,384, which saturates the card"],
    [
        beside("With the driver's defaults", Setting.USUAL),
        beside("As under `gbp run`", Setting.LIMITED_QUEUES),
    ],
)

MULTIBUFFER = Table(
    "multibuffer",
    ["Operation", "`Dispatcher::run`", "Of bare crypto_mb"],
    [
        [operation.label, source, Source(source.rows, "share")]
        for operation in OPERATIONS.values()
        if (source := operation.source("multibuffer"))
    ],
)


def gigabytes(*rows: str) -> list[Cell]:
    return [Source((row,), "bytes_per_second", 1e-9) for row in rows]


SYMMETRIC = Table(
    "symmetric",
    ["Operation", *(f"`{kind}`" for kind in SYMMETRIC_KINDS), "`pinned`", "The bus"],
    [
        [
            f"`{name}`",
            *gigabytes(f"kernel/{name}/cuda", f"bulk/{name}/cuda", f"openssl/{name}"),
            *(gigabytes(f"pinned/{name}/cuda") if name == "aes128_gcm" else [""]),
            f"{peers.BUS_CEILINGS['both ways' if name.startswith('aes') else 'up']:g}",
        ]
        for name in (
            *("sha256", "sha512", "sha3_256", "hmac_sha1", "hmac_sha256"),
            *("aes128_ctr", "aes128_gcm", "aes128_gcm_open", "aes256_gcm"),
            *("aes128_cbc_encrypt", "aes128_cbc_decrypt"),
        )
    ],
)

_SIZES = {64: "64 B", 1024: "1 KiB", 16384: "16 KiB", 1 << 20: "1 MiB"}
_PLACES = ("card", "host", "openssl")

GRID = Table(
    "grid",
    ["Operation", "Messages", *(f"`{kind}`" for kind in SYMMETRIC_KINDS)],
    [
        [
            f"`{name}`",
            f"{count:,} of {label}",
            *gigabytes(*(f"grid/{name}/size:{size}/count:{count}/{place}" for place in _PLACES)),
        ]
        for name in ("sha256", "aes128_gcm")
        for size, label in _SIZES.items()
        for count in (16, 1024, 65536)
        if size * count <= 1 << 30
    ],
    labels=2,
)


def costs_of(row: str) -> list[Cell]:
    on_either = (row.format("(cuda|host)"),)
    counters = ("count", "item_us", "item_cpu_us", "peak_MiB")
    return [
        *(Source(on_either, counter) for counter in counters),
        Source((row.format("cuda"),), "card_MiB"),
    ]


SCALE = Table(
    "scale",
    ["Operation", "What grows", "Count", "µs an item", "CPU µs an item", "MiB", "On the card"],
    [
        [f"`{name}`", f"{what}, {label}", *costs_of(f"scale/{what}/{name}/{{}}/times:{times}")]
        for what, name in (
            ("batch", "x25519_derive"),
            ("threads", "x25519_derive"),
            ("keys", "ed25519_sign"),
            ("keys", "rsa2048_private"),
        )
        for times, label in ((1, "usual"), (10, "tenfold"))
    ],
    labels=2,
    needs_card=False,
)

SIGNER = Table(
    "signer",
    ["Key", "Back end", "A span, thousands a second", "Its gain", "The gain of one call"],
    [
        [
            f"`{key}`",
            f"`{backend}`",
            Source((f"signer/{key}/{backend}",), RATE, 1e-3),
            *(Source((f"signer/{key}/{backend}",), gain) for gain in ("span_gain", "call_gain")),
        ]
        for key in ("p256", "p384", "ed25519", "rsa2048")
        for backend in ("auto", "openssl")
    ],
    labels=2,
)

TABLES = (
    *(RATES, OTHER_SETS, OTHER_UNITS, OTHER_LOADS, FINISH, LATENCY, BESIDE),
    *(MULTIBUFFER, SYMMETRIC, GRID, SCALE, SIGNER),
)
