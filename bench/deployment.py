"""Runs gbpd, HAProxy and nginx on loopback, from the configurations in deploy/.

For servers.py and the tests. It takes root, as the servers change their user and root folder.
"""

import contextlib
import grp
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

SHIPPED = Path(__file__).resolve().parent.parent / "deploy"
PATIENCE = 60
KEYS = {
    "ecdsa": "ec -pkeyopt ec_paramgen_curve:P-256",
    "rsa": "rsa:2048",
    "rsa4096": "rsa:4096",
    "p384": "ec -pkeyopt ec_paramgen_curve:P-384",
    "p521": "ec -pkeyopt ec_paramgen_curve:P-521",
    "mldsa65": "ML-DSA-65",
}

# Accounts that every system has stand in for the shipped ones.
WORKER_USER = "nobody"
DAEMON_USER = "daemon"

# The host back end would take many seconds over a full stock.
FOR_HOST = {"stock_memory": "128K", "deadline": "30s"}

Strings = Mapping[str, str]
NOTHING: Strings = {}


def find_program(name: str) -> str | None:
    folders = ["/usr/local/sbin", "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name) or shutil.which(name, path=":".join(folders))


def obstacle(program: str) -> str | None:
    """Why that server cannot be run here."""
    if os.geteuid() != 0:
        return "the servers must be started by root"
    return None if find_program(program) else f"{program} is not installed"


def wait_until(
    condition: Callable[[], object], what: str = "it holds", pause: float = 0.02
) -> None:
    limit = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > limit:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(pause)


def status_of(pid: int | str) -> list[str]:
    """The fields of /proc/PID/stat from the third on, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return []


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Site(contextlib.ExitStack):
    """A temporary folder, and the processes that run in it until the site is closed."""

    def __init__(self, gbp: Path, backend: str) -> None:
        super().__init__()
        self.gbp = gbp
        self.backend = backend
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="gbp-")))
        self.folder.chmod(0o755)
        self.socket = self.subfolder("run", owner=DAEMON_USER) / "gbpd.sock"
        # HAProxy's root folder. Its workers look for the same path there.
        self.chroot = self.subfolder("root")
        self.socket_in_chroot = self.chroot / self.socket.relative_to("/")
        self.socket_in_chroot.parent.mkdir(parents=True)
        for folder in self.chroot.rglob("*"):
            folder.chmod(0o755)
        shutil.chown(self.socket_in_chroot.parent, DAEMON_USER)
        self.keys = self.subfolder("keys", owner=DAEMON_USER)
        self.group = grp.getgrgid(pwd.getpwnam(WORKER_USER).pw_gid).gr_name
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("GBP_", "OPENSSL_"))}
        self.env["OPENSSL_CONF"] = os.devnull

    def subfolder(self, name: str, owner: str = "root") -> Path:
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))
        folder.chmod(0o755)
        shutil.chown(folder, owner)
        return folder

    def output_of(self, *command: object) -> str:
        words = [str(word) for word in command]
        run = subprocess.run(words, env=self.env, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise RuntimeError(f"{' '.join(words)} failed: {run.stderr}")
        return run.stdout

    def certificate(self, key: str) -> Path:
        """A file with a new key, of a kind in KEYS, and its own certificate for localhost."""
        both = self.subfolder(key) / "site.pem"
        request = f"openssl req -x509 -newkey {KEYS[key]} -nodes -subj /CN=localhost"
        authority = ["-addext", "basicConstraints=CA:true"]
        both.write_text(self.output_of(*request.split(), *authority, "-keyout", "-"))
        return both

    def key_command(self, *arguments: object) -> str:
        trusting = ["env", f"GBP_DAEMON_USER={DAEMON_USER}", f"GBP_SOCKET={self.socket}"]
        return self.output_of(*trusting, self.gbp, "key", *arguments)

    def held(self, both: Path, *options: str) -> Path:
        """Gives the daemon the key in that file. The result has the certificate and a reference."""
        reference, served = both.with_suffix(".ref"), both.with_suffix(".held")
        self.key_command("import", both, "--out", reference, *options)
        served.write_text(self.output_of("openssl", "x509", "-in", both) + reference.read_text())
        return served

    def adapted(self, name: str, changes: Strings) -> Path:
        """A copy of a shipped file, in which each of these texts is replaced."""
        text = (SHIPPED / name).read_text()
        for old, new in changes.items():
            if old not in text:
                raise LookupError(f"deploy/{name} does not contain {old!r}")
            text = text.replace(old, new)
        copy = self.subfolder("etc") / name
        copy.write_text(text)
        return copy

    def with_gbp(self, **settings: str) -> dict[str, str]:
        """The environment that loads the provider, with these of its settings overridden."""
        (module,) = self.gbp.parent.parent.glob("lib*/**/ossl-modules/gbp.so")
        changes = {
            "/usr/local/lib/x86_64-linux-gnu/ossl-modules/gbp.so": str(module),
            "/run/gbp/gbpd.sock": str(self.socket),
            "daemon_user = gbp": f"daemon_user = {DAEMON_USER}",
        }
        if self.backend == "host":
            settings = FOR_HOST | settings
        overrides = {f"GBP_{name.upper()}": value for name, value in settings.items()}
        return overrides | {"OPENSSL_CONF": str(self.adapted("openssl.cnf", changes))}

    def metric(self, name: str, *labels: str, of: Iterable[object]) -> Counter[tuple[str, ...]]:
        """A metric that `gbp stats` prints for those arguments, summed by labels, without zeros."""
        command = [str(word) for word in (self.gbp, "stats", *of)]
        # It complains of a worker that has not used gbp yet, and prints the others.
        stats = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        sums: Counter[tuple[str, ...]] = Counter()
        for series, value in re.findall(rf"^{name}(\{{.*\}})? (\d+)$", stats, re.MULTILINE):
            found = dict(re.findall(r'(\w+)="(.*?)"', series))
            sums[tuple(found[label] for label in labels)] += int(value)
        return +sums


class Service:
    """A process that runs in the foreground until its site is closed, and its children."""

    def __init__(self, site: Site, command: Sequence[object], env: Strings = NOTHING) -> None:
        self.site = site
        self.log = site.subfolder("log") / "output"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**site.env, **env},
                cwd=site.folder,
            )
        site.callback(self.stop)

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        wait_until(lambda: self.process.poll() is not None or condition(), what)
        if self.process.poll() is not None:
            raise RuntimeError(f"it ended before {what}:\n{self.output()}")

    def children(self) -> set[int]:
        parent = [str(self.process.pid)]
        pids = filter(str.isdigit, os.listdir("/proc"))
        return {int(pid) for pid in pids if status_of(pid)[1:2] == parent}

    def family(self) -> set[int]:
        return {self.process.pid} | self.children()

    def mappings(self) -> str:
        return Path(f"/proc/{self.process.pid}/maps").read_text()

    def cpu_seconds(self) -> float:
        """In user space and in the kernel, of the family's threads and of its ended children."""
        ticks = sum(int(field) for pid in self.family() for field in status_of(pid)[11:15])
        return ticks / os.sysconf("SC_CLK_TCK")

    def stop(self) -> None:
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        try:
            self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            for pid in self.family():
                os.kill(pid, signal.SIGKILL)
            self.process.wait()
            raise


class Daemon(Service):
    def __init__(self, site: Site, more: Sequence[object] = ()) -> None:
        # Its user may have no way into the build folder.
        program = shutil.copy(site.gbp.with_name("gbpd"), site.subfolder("bin"))
        for library in site.gbp.parent.parent.glob("lib*/**/libgbp_upstream.so.*"):
            copy = site.folder / library.relative_to(site.gbp.parent.parent)
            if "--upstream" in more and not copy.exists():
                copy.parent.mkdir(parents=True)
                shutil.copy(library, copy)
        user = ["setpriv", "--reuid", DAEMON_USER, "--regid", site.group, "--clear-groups"]
        sockets = ["--socket", site.socket, "--socket", site.socket_in_chroot]
        options = ["--backend", site.backend, "--group", site.group]
        super().__init__(site, [*user, program, *sockets, *options, *more])
        self.wait_until(lambda: "listening on" in self.output(), "gbpd listens")


class Server(Service):
    """A master and its workers. Unless `env` loads gbp, they use unmodified OpenSSL."""

    program: ClassVar[str]
    options: ClassVar[Sequence[str]]  # the configuration's path follows them
    pauses: ClassVar[bool] = False  # whether it can pause a handshake
    worker_count: int
    reload_signal: ClassVar[signal.Signals]

    def __init__(
        self, site: Site, certificate: Path, env: Strings = NOTHING, changes: Strings = NOTHING
    ) -> None:
        self.certificate = certificate
        self.reloads = 0
        # Nothing accepts on it unless the caller does.
        self.upstream = site.enter_context(socket.create_server(("127.0.0.1", 0), backlog=4096))
        self.port = free_port()  # after that listener, which could otherwise be given the same port
        places = {
            "/etc/ssl/private/site.pem": str(certificate),
            "127.0.0.1:8080": f"127.0.0.1:{self.upstream.getsockname()[1]}",
        }
        self.configuration = self.configure(site, {**changes, **places})
        super().__init__(site, self.command(site), env)
        self.wait_until(self.is_ready, f"{self.program} has started")

    def configure(self, site: Site, changes: Strings) -> Path:
        raise NotImplementedError

    def command(self, site: Site) -> Sequence[object]:
        return [find_program(self.program), *self.options, self.configuration]

    def is_ready(self) -> bool:
        return len(self.children()) == self.worker_count

    def reload(self) -> None:
        """Returns once the old workers have served their last connections."""
        old = self.children()
        self.reloads += 1
        self.process.send_signal(self.reload_signal)
        self.wait_until(
            lambda: old.isdisjoint(self.children()) and self.is_ready(), "the workers are replaced"
        )

    def operations(self, *workers: int) -> Counter[tuple[str, ...]]:
        """The counts of these workers, or else of all, by operation and path."""
        pids = workers or self.children()
        if not pids:
            raise RuntimeError(f"{self.program} has no worker:\n{self.output()}")
        return self.site.metric("gbp_operations_total", "op", "path", of=pids)


class Haproxy(Server):
    program = "haproxy"
    options = ("-f",)
    pauses = True
    worker_count = 1
    reload_signal = signal.SIGUSR2

    def configure(self, site: Site, changes: Strings) -> Path:
        places = {
            "/var/lib/haproxy": str(site.chroot),
            "user haproxy": f"user {WORKER_USER}",
            "group haproxy": f"group {site.group}",
            "bind :443": f"bind 127.0.0.1:{self.port}",
        }
        return site.adapted("haproxy.cfg", {**changes, **places})

    def is_ready(self) -> bool:
        # The master ignores signals until it says so.
        return self.output().count("Loading success") > self.reloads and super().is_ready()


class Nginx(Server):
    program = "nginx"
    options = ("-e", "stderr", "-g", "daemon off;", "-c")
    reload_signal = signal.SIGHUP

    def configure(self, site: Site, changes: Strings) -> Path:
        own = site.subfolder("nginx")
        # Otherwise nginx would hand the system's folders to this user.
        kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
        temporary = "".join(f" {kind}_temp_path {own / kind};" for kind in kinds)
        places = {
            "user www-data;": f"user {WORKER_USER} {site.group};",
            "/run/nginx.pid": str(own / "pid"),
            "/var/log/nginx/error.log": "stderr",
            "http {": "http {" + temporary,
            "listen 443": f"listen 127.0.0.1:{self.port}",
        }
        adapted = site.adapted("nginx.conf", {**changes, **places})
        self.worker_count = int(re.findall(r"worker_processes (\d+);", adapted.read_text())[0])
        return adapted


class PausingNginx(Nginx):
    """With gbp's module."""

    pauses = True

    @staticmethod
    def module_beside(gbp: Path) -> Path | None:
        return next(gbp.parent.parent.glob("lib*/**/nginx/modules/ngx_http_gbp_module.so"), None)

    @classmethod
    def obstacle(cls, gbp: Path) -> str | None:
        """Why it cannot be run here, with the module of the build that has this `gbp`."""
        return obstacle("nginx") if cls.module_beside(gbp) else "this build has no nginx module"

    def configure(self, site: Site, changes: Strings) -> Path:
        shipped = "# load_module /usr/local/lib/nginx/modules/ngx_http_gbp_module.so;"
        load = {shipped: f"load_module {self.module_beside(site.gbp)};"}
        return super().configure(site, {**changes, **load})
