"""Runs Apache and PostgreSQL on loopback. Both block while they make a handshake."""

import shutil
import signal
from collections.abc import Sequence
from pathlib import Path

from deployment import WORKER_USER, Server, Site, Strings, find_program


def changed(text: str, changes: Strings) -> str:
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


class Apache(Server):
    """With the event MPM, and Debian's limits for that."""

    program = "apache2"
    options = ("-D", "FOREGROUND", "-f")
    reload_signal = signal.SIGUSR1

    def configure(self, site: Site, changes: Strings) -> Path:
        own = site.subfolder("apache")
        (own / "health").write_text("ok\n")
        modules = Path(str(find_program(self.program))).parent.parent / "lib/apache2/modules"
        names = ("mpm_event", "authz_core", "socache_shmcb", "ssl")
        loads = "".join(f"LoadModule {name}_module {modules}/mod_{name}.so\n" for name in names)
        settings = f"""
            ServerRoot {own}
            DefaultRuntimeDir {own}
            PidFile {own}/pid
            DocumentRoot {own}
            ErrorLog {own}/log
            ServerName localhost
            User {WORKER_USER}
            Group {site.group}
            Listen 127.0.0.1:{self.port}
            StartServers 2
            MinSpareThreads 25
            MaxSpareThreads 75
            ThreadsPerChild 25
            MaxRequestWorkers 150
            SSLSessionCache shmcb:{own}/sessions(512000)
            SSLEngine on
            SSLCertificateFile {self.certificate}
        """
        (own / "apache2.conf").write_text(loads + changed(settings, changes))
        return own / "apache2.conf"

    def is_ready(self) -> bool:
        return len(self.children()) >= 2


class Postgres(Server):
    """It forks for each connection, so each handshake is the first of its process."""

    program = "postgres"
    options = ("-D",)

    @staticmethod
    def as_worker(site: Site) -> list[str]:
        """PostgreSQL refuses to run as root, and its user may have no way into the build folder."""
        reads = ["--inh-caps", "+dac_read_search", "--ambient-caps", "+dac_read_search"]
        return ["setpriv", "--reuid", WORKER_USER, "--regid", site.group, "--clear-groups", *reads]

    def configure(self, site: Site, changes: Strings) -> Path:
        data = site.subfolder("postgres", owner=WORKER_USER)
        initdb = Path(str(find_program(self.program))).resolve().with_name("initdb")
        plain = ["--username", "postgres", "--auth", "trust", "--no-locale", "--no-sync"]
        site.output_of(*self.as_worker(site), initdb, *plain, data)
        key = Path(shutil.copy(self.certificate, data))
        key.chmod(0o600)
        shutil.chown(key, WORKER_USER)
        settings = f"""
            listen_addresses = '127.0.0.1'
            port = {self.port}
            unix_socket_directories = ''
            ssl = on
            ssl_cert_file = '{key}'
            ssl_key_file = '{key}'
        """
        (data / "postgresql.conf").write_text(changed(settings, changes))
        return data

    def command(self, site: Site) -> Sequence[object]:
        return [*self.as_worker(site), *super().command(site)]

    def is_ready(self) -> bool:
        return "ready to accept connections" in self.output()
