#!/usr/bin/env python3
"""Measures TLS handshakes through real servers, with and without gbp. Needs root.

The server, gbp's daemon and the clients each get cores of their own. The modes take turns, and each
figure is the median of the rounds. A row for each server, key and mode has:

  per core  handshakes for each CPU second of the server and of gbpd or MPS, and the gain with gbp
  rate      handshakes a second, with p50 and p99 in ms from connecting to the first answer
  busy      the use of the server's cores: well under 100%, the clients were the limit
  helper    the cores that gbpd or MPS used
  served    the share of the counted operations that stock or a batch served
  late      the operations that missed their deadline, in the worst round
  lone      p50 and p99 with one connection at a time
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from blocking_servers import Apache, Postgres
from deployment import (
    KEYS,
    Daemon,
    Haproxy,
    Nginx,
    PausingNginx,
    Server,
    Service,
    Site,
    find_program,
    obstacle,
)

SERVERS: dict[str, type[Server]] = {
    "haproxy": Haproxy,
    "nginx": Nginx,
    "apache": Apache,
    "postgres": Postgres,
}
LOADS = {
    "full": "full handshakes",
    "resumed": "each connection resumes a session",
    "first": "a reload, and then the first 2,000 full handshakes for each server core",
}
FIRST_HANDSHAKES = 2000
MODES = {
    "openssl": "unmodified OpenSSL",
    "daemon": "the shipped configuration",
    "auto": "default settings and no daemon, as under `gbp run`",
    "always": "the daemon with offload = always, which makes a blocking server wait for it",
    "held": "the daemon holds the key, and the server has a reference",
    "mps": "a CUDA context in each worker, under MPS",
    "context": "the same without MPS",
}
BACKENDS = ("cuda", "hip", "multibuffer", "host")
MPS = "nvidia-cuda-mps-control"

# What a worker needs to open the card itself.
WITH_CONTEXT = {
    "haproxy": {"    chroot ": "    insecure-fork-wanted\n    # chroot "},
    "nginx": {"env OPENSSL_CONF;": "env OPENSSL_CONF; env CUDA_MPS_PIPE_DIRECTORY;"},
}

# The group is named, as the default depends on OpenSSL's version and configuration.
WITH_GROUP = {
    "haproxy": {" ssl crt ": " ssl curves {} crt "},
    "nginx": {"ssl_protocols ": "ssl_ecdh_curve {}; ssl_protocols "},
    "apache": {"SSLEngine on": "SSLEngine on\nSSLOpenSSLConfCmd Groups {}"},
    "postgres": {},
}
# Before version 18, PostgreSQL takes only a NIST curve, and this is its default.
POSTGRES_GROUP = "P-256"

COLUMNS = {
    "per_core": ("per core", ".0f"),
    "gain": ("gain", ".2f"),
    "rate": ("rate", ".0f"),
    "p50_ms": ("p50", ".2f"),
    "p99_ms": ("p99", ".2f"),
    "busy": ("busy", ".0%"),
    "helper_cores": ("helper", ".2f"),
    "served": ("served", ".0%"),
    "late": ("late", ".0f"),
    "lone_p50_ms": ("lone p50", ".2f"),
    "lone_p99_ms": ("lone p99", ".2f"),
}

Figures = dict[str, float]


@dataclass
class Cores:
    server: list[int]
    helper: list[int]
    clients: list[int]

    @staticmethod
    def divided(for_server: int | None) -> "Cores":
        """A client costs several times what a server does, so the clients get the most."""
        cores = sorted(os.sched_getaffinity(0))
        count = for_server or max(len(cores) // 5, 1)
        server, rest = cores[:count], cores[count:] or cores
        spare = len(rest) // 6
        return Cores(server, rest[:spare] or rest, rest[spare:])


@contextlib.contextmanager
def starting_on(cores: list[int]) -> Iterator[None]:
    """Processes inherit their cores, and HAProxy starts a thread for each."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


class Mps(Service):
    """A control daemon for this site alone. It starts a server for the first context."""

    def __init__(self, site: Site) -> None:
        pipes = site.subfolder("mps")
        pipes.chmod(0o1777)  # that server runs as the workers' user
        self.env = {"CUDA_MPS_PIPE_DIRECTORY": str(pipes), "CUDA_MPS_LOG_DIRECTORY": str(pipes)}
        super().__init__(site, [find_program(MPS), "-f"], self.env)
        self.wait_until((pipes / "control").exists, "MPS listens")

    def stop(self) -> None:
        env = self.site.env | self.env
        with contextlib.suppress(subprocess.TimeoutExpired):
            control = [str(find_program(MPS))]
            subprocess.run(control, input=b"quit\n", env=env, timeout=10, check=False)
            self.process.wait(10)
        super().stop()


def served(operations: Counter[tuple[str, ...]]) -> int:
    return sum(count for (_, path), count in operations.items() if path != "cpu")


@dataclass
class Contestant:
    mode: str
    server: Server
    helper: Service | None
    rounds: list[Figures] = field(default_factory=list)

    def has_counters(self) -> bool:
        """PostgreSQL's counters end with each connection's process."""
        return self.mode != "openssl" and not isinstance(self.server, Postgres)

    def reasons(self) -> Counter[str]:
        """Counts the operations that ran on the CPU, by name and reason."""
        if not self.has_counters():
            return Counter()
        workers = self.server.children()
        counts = self.server.site.metric("gbp_cpu_operations_total", "op", "reason", of=workers)
        return Counter({f"cpu {op} {reason}": n for (op, reason), n in counts.items()})

    def cpu_seconds(self) -> tuple[float, float]:
        return self.server.cpu_seconds(), self.helper.cpu_seconds() if self.helper else 0

    def operations(self) -> Counter[tuple[str, ...]]:
        return self.server.operations() if self.has_counters() else Counter()

    def doubt(self) -> str | None:
        """Why its figures are not those of its mode."""
        if self.has_counters() and not self.operations():
            return f"gbp is not in use\n{self.server.output()}"
        if self.mode != "openssl" and self.server.pauses and not served(self.operations()):
            return f"gbp served nothing\n{self.server.output()}"
        if self.mode != "openssl" and "ossl-modules/gbp.so" not in self.server.mappings():
            return f"gbp is not loaded\n{self.server.output()}"
        if isinstance(self.helper, Mps) and not self.helper.children():
            return f"the workers did not use MPS\n{self.helper.output()}"
        return None


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.cores = Cores.divided(options.server_cores)

    def start(self, site: Site, program: str, certificate: Path, mode: str) -> Contestant:
        helper: Service | None = None
        env: dict[str, str] = {}
        changes: dict[str, str] = {}
        with starting_on(self.cores.helper):
            if mode in ("daemon", "always"):
                helper = Daemon(site)
                env = site.with_gbp(offload="always" if mode == "always" else "auto")
            elif mode == "held":
                helper = Daemon(site, ["--keys", site.keys])
                env = site.with_gbp()
                certificate = site.held(certificate)
            elif mode != "openssl":
                env = site.with_gbp(backend="auto" if mode == "auto" else site.backend)
                changes = WITH_CONTEXT.get(program, {})
            if mode == "mps":
                helper = mps = Mps(site)
                env |= mps.env
        kind = SERVERS[program]
        if kind is Nginx and mode != "openssl" and PausingNginx.module_beside(site.gbp):
            kind = PausingNginx
        if program == "nginx":  # HAProxy starts a thread for each core by itself
            changes = changes | {
                "worker_processes 4;": f"worker_processes {len(self.cores.server)};"
            }
        group = {old: new.format(self.options.group) for old, new in WITH_GROUP[program].items()}
        with starting_on(self.cores.server):
            return Contestant(mode, kind(site, certificate, env, changes | group), helper)

    def load(self, server: Server, seconds: float, *more: object, lone: bool = False) -> Figures:
        threads = 1 if lone else len(self.cores.clients)
        at_once = 1 if lone else self.options.connections * len(self.cores.server)
        kind = ["--group", self.options.group]
        if isinstance(server, Postgres):
            kind = ["--group", POSTGRES_GROUP, "--postgres"]
            at_once = min(at_once, 32)  # it admits 100, which include those that are ending
        if self.options.load == "resumed":
            kind.append("--resume")
        crowd = ["--threads", threads, "--connections", max(at_once // threads, 1)]
        with starting_on(self.cores.clients):
            command = [self.options.client, server.port, "--seconds", seconds, *crowd, *kind, *more]
            return dict(json.loads(server.site.output_of(*command)))

    def warm_up(self, contestant: Contestant) -> None:
        """Goes on while a card is still opening."""
        for _ in range(5):
            self.load(contestant.server, self.options.seconds / 2)
            if contestant.mode == "openssl" or not contestant.server.pauses:
                return
            if served(contestant.operations()):
                return

    def play_round(self, contestant: Contestant) -> None:
        before = contestant.cpu_seconds()
        seconds, limit = self.options.seconds, []
        if self.options.load == "first":
            contestant.server.reload()
            seconds, limit = 60, ["--handshakes", FIRST_HANDSHAKES * len(self.cores.server)]
        counted, reasons = contestant.operations(), contestant.reasons()
        run = self.load(contestant.server, seconds, *limit)
        server, helper = (b - a for a, b in zip(before, contestant.cpu_seconds(), strict=True))
        counted, reasons = contestant.operations() - counted, contestant.reasons() - reasons
        lone = self.load(contestant.server, self.options.seconds / 5, lone=True)
        contestant.rounds.append(
            {
                "per_core": run["handshakes"] / (server + helper),
                "rate": run["handshakes"] / run["seconds"],
                "p50_ms": run["p50_ms"],
                "p99_ms": run["p99_ms"],
                "busy": server / run["seconds"] / len(self.cores.server),
                "helper_cores": helper / run["seconds"],
                "served": served(counted) / max(counted.total(), 1),
                "late": sum(n for name, n in reasons.items() if name.endswith(" deadline")),
                "lone_p50_ms": lone["p50_ms"],
                "lone_p99_ms": lone["p99_ms"],
                **{name: count / run["handshakes"] for name, count in reasons.items()},
            }
        )

    def compare(self, program: str, key: str) -> Iterator[dict[str, object]]:
        with contextlib.ExitStack() as stack:
            # Each mode has its own, as several may need a daemon.
            modes = self.options.modes
            sites = [
                stack.enter_context(Site(self.options.gbp, self.options.backend)) for _ in modes
            ]
            certificate = sites[0].certificate(key)
            contestants = [
                self.start(site, program, Path(shutil.copy(certificate, site.subfolder(key))), mode)
                for site, mode in zip(sites, modes, strict=True)
            ]
            for contestant in contestants:
                self.warm_up(contestant)
            for _ in range(self.options.rounds):
                for contestant in contestants:
                    self.play_round(contestant)
            unmodified = contestants[0].rounds
            for contestant in contestants:
                rounds = contestant.rounds
                for own, rival in zip(rounds, unmodified, strict=True):
                    own["gain"] = own["per_core"] / rival["per_core"]
                figures = {name: median(each[name] for each in rounds) for name in COLUMNS}
                figures["late"] = max(each["late"] for each in rounds)
                names = {"server": program, "key": key, "mode": contestant.mode}
                yield {
                    **names,
                    **figures,
                    "rounds": rounds,
                    "doubt": contestant.doubt(),
                }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("bin", type=Path, help="the folder of gbp, gbpd and gbp_tls_load")
    add("--backend", choices=BACKENDS, default="cuda", help="host only shows that it runs")
    add("--servers", nargs="+", choices=SERVERS, default=["haproxy", "nginx"])
    loads = "; ".join(f"{load}: {meaning}" for load, meaning in LOADS.items())
    add("--load", choices=LOADS, default="full", help=loads)
    add(
        "--keys",
        nargs="+",
        choices=KEYS,
        default=["ecdsa", "rsa"],
        help="mldsa65 needs OpenSSL 3.5",
    )
    add("--group", default="X25519", help="X25519 by default; X25519MLKEM768 needs OpenSSL 3.5")
    modes = "; ".join(f"{mode}: {meaning}" for mode, meaning in MODES.items())
    add("--modes", nargs="+", choices=MODES, default=["daemon", "mps"], help=modes)
    add("--seconds", type=float, default=2.5, help="of a round; 2.5 by default")
    add("--rounds", type=int, default=3, help="3 by default")
    add("--server-cores", type=int, help="a fifth of all by default")
    add("--connections", type=int, default=64, help="at once for each server core; 64 by default")
    add("--json", type=Path, help="a file for the rows and their rounds")
    options = parser.parse_args()

    counts = (options.rounds, options.connections, options.server_cores)
    if not 0.1 <= options.seconds <= 60 or any(n is not None and n < 1 for n in counts):
        parser.error("a round lasts 0.1 to 60 seconds, and counts start at 1")
    if options.load != "full" and "postgres" in options.servers:
        parser.error("each of PostgreSQL's handshakes is a full one, and the first of its process")
    options.gbp, options.client = (options.bin.resolve() / n for n in ("gbp", "gbp_tls_load"))
    for program in (options.gbp, options.client):
        if not program.is_file():
            parser.error(f"there is no {program}")
    options.modes = list(dict.fromkeys(["openssl", *options.modes]))
    return options


def main() -> int:
    options = parse_options()
    if reasons := set(filter(None, (obstacle(SERVERS[name].program) for name in options.servers))):
        print("skipped:", "; ".join(sorted(reasons)))
        return 77
    if "mps" in options.modes and (options.backend != "cuda" or not find_program(MPS)):
        print(f"The mode mps is left out: it needs a card and {MPS}.")
        options.modes.remove("mps")

    benchmark = Benchmark(options)
    print(f"Back end {options.backend}; {benchmark.cores}")
    print(" " * 24, *(f"{title:>8}" for title, _ in COLUMNS.values()))
    rows = []
    for program in options.servers:
        for key in options.keys:
            for row in benchmark.compare(program, key):
                cells = (f"{row[name]:>8{form}}" for name, (_, form) in COLUMNS.items())
                print(f"{program:8} {key:7} {row['mode']:7}", *cells, flush=True)
                if row["doubt"]:
                    print("The row above is void:", row["doubt"])
                rows.append(row)
                if options.json:
                    setting = {
                        "backend": options.backend,
                        "load": options.load,
                        "group": options.group,
                        "cores": vars(benchmark.cores),
                    }
                    options.json.write_text(json.dumps({**setting, "rows": rows}, indent=1))
    return 1 if any(row["doubt"] for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
