"""The tables of the provider and the daemon."""

from . import peers
from .model import Cell, Figures, Setting, Source, Table, rounded
from .operations import RATE, millions


def counters(row: str, *names: str, scale: float = 1) -> list[Cell]:
    return [Source((row,), name, scale) for name in names]


def handshake(label: str, row: str, waking: str) -> list[Cell]:
    kind, name = row.split("/")
    if waking == "never":
        row = f"{kind}/sync_{name}/cuda/servers:8"
    else:
        row = f"{kind}/{name}/cuda/by:{waking.removeprefix('by ')}/servers:8"
    time = Source((row,), "gbp_us")

    def rate(figures: Figures) -> str:
        return rounded(1e6 / figures[time].value) if time in figures else ""

    ceiling = peers.HANDSHAKE_CEILINGS.get(name, "") if waking != "never" else ""
    return [label, waking, *counters(row, "openssl_us", "gbp_us", "speedup"), rate, ceiling]


_PAUSING = ("by callback", "by descriptor")

HANDSHAKES = Table(
    "handshakes",
    [
        *("Handshake", "Jobs are woken", "Unmodified", "With gbp", "Speed-up"),
        *("A second for each core", "With free arithmetic"),
    ],
    [
        handshake(label, row, waking)
        for label, row, wakings in (
            ("X25519, ECDSA P-256", "handshake/x25519_p256", (*_PAUSING, "never")),
            ("X25519MLKEM768, ECDSA P-256", "handshake/x25519mlkem768_p256", _PAUSING),
            ("X25519, RSA-2048", "handshake/x25519_rsa2048", _PAUSING),
            ("Resumed, with X25519", "resumed/x25519", ("by descriptor", "never")),
        )
        for waking in wakings
    ],
    labels=2,
)

DAEMON = Table(
    "daemon",
    ["Operation", "Eight processes, millions a second", "One request, ms", "The same in process"],
    [
        [
            "`x25519_derive`",
            millions("daemon/x25519_derive/cuda/processes:8"),
            *counters("daemon/x25519_derive/cuda/lone", "daemon_us", "in_process_us", scale=1e-3),
        ]
    ],
)


def parity(name: str, variant: str, jobs: tuple[int, ...]) -> list[Cell]:
    rows = [f"parity/{name}/cuda{variant}/jobs:{count}" for count in jobs]
    return [f"`{name}`", *(Source((row,), "ratio") for row in rows)]


PARITY = Table(
    "parity",
    ["Operation", "No jobs", "1", "2", "8", "64", "1,000"],
    [
        parity(name, "", (0, 1, 2, 8, 64, 1000))
        for name in (
            *("x25519_keygen", "x25519_derive"),
            *("p256_keygen", "p256_ecdh", "p256_sign", "p256_verify"),
            *("ed25519_keygen", "ed25519_sign", "ed25519_verify"),
            *("rsa2048_private", "rsa3072_private", "rsa4096_private"),
            *("mlkem768_keygen", "mlkem768_encaps", "mlkem768_decaps", "x25519mlkem768_encaps"),
        )
    ],
)

LOADED = ("x25519_derive", "rsa2048_private")

ALL_CORES = Table(
    "all cores",
    ["Operation", "1 job on each", "2", "8", "32"],
    [parity(name, "/all_cores", (1, 2, 8, 32)) for name in LOADED],
)

_OVERFLOW = "overflow/x25519_derive/cuda"

OVERFLOW = Table(
    "overflow",
    ["The core runs", "The core alone", "The card alone", "Together"],
    [
        ["OpenSSL", *counters(_OVERFLOW, "cpu_alone", "device_alone", "together")],
        [
            "the multi-buffer back end",
            *counters(f"{_OVERFLOW}/multibuffer", "multibuffer_alone", "device_alone", "together"),
        ],
    ],
)

OVERHEAD = Table(
    "overhead",
    ["Task", "Unmodified, ms", "With gbp", "Ratio of speeds"],
    [
        [label, *counters(f"parity/{row}", "openssl_ms", "gbp_ms", "ratio")]
        for label, row in (
            ("A mebibyte over TLS", "transfer/cuda"),
            ("`openssl dgst -sha256`", "command/dgst"),
            ("`openssl genpkey -algorithm X25519`", "command/genpkey"),
            ("`openssl req -x509 -newkey ed25519`", "command/req"),
        )
    ],
)


def open_rows(name: str, least: int = 0) -> tuple[str, ...]:
    percents = (10, 30, 60, 80, 120, 200, 400, 800)
    return tuple(f"open/{name}/cuda/percent:{one}" for one in percents if one >= least)


# The plot of the load has all of these rows, where the table has only the busiest.
LOAD_CURVES = {name: Source(open_rows(name), "offered") for name in LOADED}

OPEN_LOOP = Table(
    "open loop",
    ["Operation", "From 120% to 800%, gbp holds p99 within, ms"],
    [[f"`{name}`", Source(open_rows(name, 120), "gbp_p99_ms")] for name in LOADED],
)


def on_the_cpu(size: int, code: str, setting: Setting) -> list[Cell]:
    operations = ("keygen", "encaps", "decaps")
    rows = [f"cpu1/mlkem{size}_{one}/none/callers:1/jobs:0" for one in operations]
    return [str(size), code, *(Source((row,), RATE, 1e-3, setting=setting) for row in rows)]


MLKEM_ON_THE_CPU = Table(
    "cpu",
    ["Set", "Code", "`keygen`", "`encaps`", "`decaps`"],
    [
        on_the_cpu(size, code, setting)
        for size in (512, 768, 1024)
        for code, setting in (
            ("gbp's, under OpenSSL 3.0", Setting.OWN_MLKEM),
            ("OpenSSL's, under 3.5", Setting.USUAL),
        )
    ],
    labels=2,
    needs_card=False,
)


def idle(counter: str, setting: Setting = Setting.USUAL) -> Source:
    return Source(("idle/provider/cuda",), counter, setting=setting)


IDLE = Table(
    "idle",
    ["What", "With the driver's defaults", "With its queues limited, as under `gbp run`"],
    [
        [label, idle(counter), idle(counter, Setting.LIMITED_QUEUES)]
        for label, counter in (
            ("CPU, % of a core", "core_percent"),
            ("The driver's own mappings, as in any CUDA process, MiB", "driver_MiB"),
            ("gbp's own staging, stock and slots that are resident, MiB", "own_MiB"),
            ("Of those, pinned staging", "pinned_MiB"),
        )
    ],
)

TABLES = (
    *(HANDSHAKES, DAEMON, PARITY, ALL_CORES, OVERFLOW, OVERHEAD, OPEN_LOOP),
    *(MLKEM_ON_THE_CPU, IDLE),
)
