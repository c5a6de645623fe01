"""Each function here makes the Markdown of one marked table."""

from collections.abc import Callable, Iterable, Sequence

from .results import Results, rounded

SERVERS = {"nginx": "nginx", "haproxy": "HAProxy", "apache": "Apache", "postgres": "PostgreSQL"}
KEYS = {
    "rsa": "RSA-2048",
    "rsa4096": "RSA-4096",
    "ecdsa": "ECDSA P-256",
    "p384": "ECDSA P-384",
    "mldsa65": "ML-DSA-65",
}
PAUSING_SERVERS = (
    *(("nginx", key) for key in ("rsa", "ecdsa")),
    *(("haproxy", key) for key in ("rsa", "ecdsa", "p384", "rsa4096", "mldsa65")),
)
SIGNER_KEYS = {
    "rsa2048": "RSA-2048",
    "p256": "ECDSA P-256",
    "p384": "ECDSA P-384",
    "ed25519": "Ed25519",
}

# Each with its title, the kind of its row in the library, and whether crypto_mb has it.
OPERATIONS = {
    "x25519_derive": ("X25519 derivation", "bulk", True),
    "p256_sign": ("ECDSA P-256 signing", "request", True),
    "p256_verify": ("ECDSA P-256 verification", "bulk", True),
    "p384_sign": ("ECDSA P-384 signing", "request", True),
    "ed25519_sign": ("Ed25519 signing", "bulk", True),
    "ed25519_verify": ("Ed25519 verification", "bulk", True),
    "rsa2048_private": ("RSA-2048 signing", "bulk", True),
    "rsa4096_private": ("RSA-4096 signing", "bulk", True),
    "mlkem768_encaps": ("ML-KEM-768 encapsulation", "bulk", False),
    "x25519mlkem768_encaps": ("X25519MLKEM768, the server's side", "bulk", False),
    "mldsa65_sign": ("ML-DSA-65 signing", "bulk", False),
    "mldsa65_verify": ("ML-DSA-65 verification", "bulk", False),
}
HEADLINE = (
    *("x25519_derive", "p256_sign", "p256_verify", "ed25519_sign", "rsa2048_private"),
    *("x25519mlkem768_encaps", "mldsa65_sign"),
)
FRONT_END_CORES = 16
# A front end's request also has the key's token, and names its scheme and hashes.
FRONT_END_EXTRA_BYTES = 42


def table(headings: str, rows: Iterable[Sequence[str]]) -> str:
    titles = headings.split(" | ")
    lines = (titles, ["---"] * len(titles), *rows)
    return "\n".join("|" + "".join(f" {c} |" if c else " |" for c in cells) for cells in lines)


def millions(results: Results, name: str, counter: str = "items_per_second") -> str:
    return rounded(results.counter(name, counter) / 1e6)


def machine(results: Results) -> str:
    return f"{results.machine()}. Each figure is a median of five."


def gains(results: Results) -> str:
    def of_server(name: str, key: str) -> str:
        return f"{results.server(name, key, 'daemon')['gain']:.1f} times"

    def of_program(key: str) -> str:
        return rounded(results.counter(f"signer/{key}/auto", "span_gain"), 2) + " times"

    return table(
        "Who gains | What | With RSA-2048 | With ECDSA P-256",
        [
            *(
                [
                    f"A busy {SERVERS[name]}",
                    "full TLS handshakes for each core",
                    *(of_server(name, key) for key in ("rsa", "ecdsa")),
                ]
                for name in ("nginx", "haproxy")
            ),
            [
                "A program that signs in bulk",
                f"signatures, against OpenSSL on {results.context['num_cpus']} cores",
                *map(of_program, ("rsa2048", "p256")),
            ],
        ],
    )


def servers(results: Results) -> str:
    def cells(server: str, key: str) -> list[str]:
        pair = [results.server(server, key, mode) for mode in ("openssl", "daemon")]
        times = {"p50_ms": ".0f", "p99_ms": ".0f", "lone_p50_ms": ".1f"}
        return [
            *(SERVERS[server], KEYS[key]),
            " → ".join(rounded(row["per_core"]) for row in pair),
            f"{pair[1]['gain']:.2f}",
            *(" → ".join(format(row[name], form) for row in pair) for name, form in times.items()),
        ]

    return table(
        "Server | Certificate | A second for each core | Gain | p50, ms | p99, ms | Alone, ms",
        [cells(*pair) for pair in PAUSING_SERVERS],
    )


def other_set_ups(results: Results) -> str:
    def cells(server: str, way: str, mode: str, backend: str = "cuda") -> list[str]:
        plain, own = (results.server(server, "rsa", each, backend) for each in ("openssl", mode))
        alone = f"{plain['lone_p50_ms']:.1f} → {own['lone_p50_ms']:.1f}"
        return [SERVERS[server], way, f"{own['gain']:.2f}", alone]

    pausing = ("nginx", "haproxy")
    return table(
        "Server | Set-up | Gain | Alone, ms",
        [
            *(cells(name, "`gbpd` holds the key", "held") for name in pausing),
            *(cells(name, "AVX-512 and no card", "daemon", "multibuffer") for name in pausing),
            cells("apache", "`gbpd`, with `offload = always`", "always"),
            *(cells(name, "no daemon", "auto") for name in ("apache", "postgres")),
        ],
    )


def handshakes(results: Results) -> str:
    kinds = {
        "x25519_rsa2048": "X25519, RSA-2048",
        "x25519mlkem768_p256": "X25519MLKEM768, ECDSA P-256",
        "x25519_p256": "X25519, ECDSA P-256",
        "sync_x25519_p256": "The same on a server that never pauses",
    }
    counters = ("openssl_us", "gbp_us", "speedup")
    return table(
        "Handshake | Unmodified, µs | With gbp, µs | Gain",
        [
            [title, *(rounded(results.counter(f"handshake/{name}", one)) for one in counters)]
            for name, title in kinds.items()
        ],
    )


def signer(results: Results) -> str:
    def cells(name: str) -> list[str]:
        ratios = (rounded(results.counter(name, one), 2) for one in ("span_gain", "call_gain"))
        return [millions(results, name), *ratios]

    return table(
        "Key | A span, millions a second | Its gain | The gain of one call",
        [[title, *cells(f"signer/{key}/auto")] for key, title in SIGNER_KEYS.items()],
    )


def rates(results: Results) -> str:
    def cells(name: str) -> list[str]:
        title, in_library, has_crypto_mb = OPERATIONS[name]
        bare = millions(results, f"multibuffer/{name}", "bare_per_second") if has_crypto_mb else ""
        on_card = (millions(results, f"{kind}/{name}") for kind in ("evp", in_library, "kernel"))
        return [title, millions(results, f"openssl/{name}"), bare, *on_card]

    return table(
        "Operation | OpenSSL | crypto_mb | The provider | The library | The kernel",
        map(cells, OPERATIONS),
    )


def headline(results: Results) -> str:
    def cells(name: str) -> list[str]:
        title, in_library, _ = OPERATIONS[name]
        return [title, *(millions(results, f"{k}/{name}") for k in ("openssl", "evp", in_library))]

    return table(
        "Operation | OpenSSL, all cores | The provider | The library", map(cells, HEADLINE)
    )


def multibuffer(results: Results) -> str:
    def cells(name: str) -> list[str]:
        rate = results.counter(f"multibuffer/{name}")
        gain = rate / results.counter(f"openssl/{name}")
        share = results.counter(f"multibuffer/{name}", "share")
        return [rounded(rate / 1e3), rounded(gain, 2), f"{share:.2f}"]

    return table(
        "Operation | Thousands a second | Over OpenSSL | Over bare crypto_mb",
        [[title, *cells(name)] for name, (title, _, has_it) in OPERATIONS.items() if has_it],
    )


def latency(results: Results) -> str:
    def cells(name: str) -> list[str]:
        has_lone = name in ("x25519_derive", "rsa2048_private")
        lone = rounded(results.milliseconds(f"lone/{name}"), 2) if has_lone else ""
        return [OPERATIONS[name][0], rounded(results.milliseconds(f"latency/{name}"), 2), lone]

    untimed = ("p256_sign", "mldsa65_sign", "mldsa65_verify")
    return table(
        "Operation | 256 requests, ms | One request, ms",
        [cells(name) for name in OPERATIONS if name not in untimed],
    )


def symmetric(results: Results) -> str:
    def gigabytes(name: str) -> str:
        return rounded(results.counter(name, "bytes_per_second") / 1e9)

    def cells(name: str, pinned: str) -> list[str]:
        plain, bulk, kernel = (gigabytes(f"{k}/{name}") for k in ("openssl", "bulk", "kernel"))
        return [plain, bulk, pinned, kernel]

    return table(
        "Operation | OpenSSL | From ordinary memory | From pinned memory | On the card",
        [
            ["SHA-256", *cells("sha256", "")],
            ["AES-128-GCM", *cells("aes128_gcm", gigabytes("pinned/aes128_gcm"))],
        ],
    )


def remote(results: Results) -> str:
    local, distant = (
        results.counter("remote/lone_rsa2048", name) / 1e3 for name in ("local_us", "remote_us")
    )
    return table(
        "What | Figure",
        [
            *(
                [f"{title} signatures", f"{millions(results, f'remote/{name}')} million a second"]
                for title, name in (("RSA-2048", "rsa2048_private"), ("ECDSA P-256", "p256_sign"))
            ),
            ["One RSA-2048 signature, asked for on the key host", f"{local:.2f} ms"],
            ["The same from a front end on loopback", f"{distant:.2f} ms"],
        ],
    )


def sizing(results: Results) -> str:
    def cells(key: str, name: str) -> list[str]:
        rate = results.counter(name)
        for_a_core = results.server("nginx", key, "daemon")["per_core"]
        front_ends = int(rate / for_a_core / FRONT_END_CORES)
        request = results.counter(name, "request_bytes") + FRONT_END_EXTRA_BYTES
        sizes = request, results.counter(name, "response_bytes")
        bandwidths = (f"{rounded(8 * size * rate / 1e9, 2)} Gbit/s" for size in sizes)
        return [KEYS[key], rounded(rate), rounded(for_a_core), str(front_ends), *bandwidths]

    return table(
        "Key | Signatures a second | A front-end core asks for | Front ends | Into the host"
        " | Out of it",
        [cells("rsa", "remote/rsa2048_private"), cells("ecdsa", "remote/p256_sign")],
    )


TABLES: dict[str, Callable[[Results], str]] = {
    make.__name__: make
    for make in (
        *(machine, gains, servers, other_set_ups, handshakes, signer),
        *(rates, headline, multibuffer, latency, symmetric, remote, sizing),
    )
}
