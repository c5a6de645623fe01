"""The provider's notice that gbpd is absent reaches a log, and nothing that is not one."""

import fcntl
import os
import socket
import subprocess

from harness import GBP, main
from hosts import HOST, HostTest, needs_root

NOTICE = b"gbp: no usable device"


class LogTest(HostTest):
    def setUp(self):
        super().setUp()
        self.env["GBP_BACKEND"] = "daemon"
        self.file = self.folder / "log"

    def work(self, *before, habit=("work",), stdout=subprocess.DEVNULL, stderr, **env):
        command = [*before, HOST, *habit]
        subprocess.run(
            command, stdout=stdout, stderr=stderr, env=self.env | env, timeout=60, check=True
        )

    def received_by_client(self, *before, **env):
        client, served = socket.socketpair()
        with client:
            with served:
                about = os.fstat(served.fileno())
                env = {k: v.format(f"{about.st_dev}:{about.st_ino}") for k, v in env.items()}
                self.work(*before, stdout=served, stderr=served, **env)
            return client.recv(1000)

    def test_a_pipe_and_a_terminal_get_it(self):
        self.assertIn(NOTICE.decode(), self.host("work").stderr)
        self.assertEqual(self.host("work", GBP_LOG="none").stderr, "")
        self.assertEqual(self.host("work", GBP_LOG="none", GBP_DEADLINE="bad").stderr, "")
        screen, terminal = os.openpty()
        with open(screen, "rb", 0) as shown, open(terminal, "wb") as stderr:
            self.work(stderr=stderr)
            self.assertIn(NOTICE, shown.read(1000))

    def test_a_file_that_is_meant_as_a_log_gets_it(self):
        for before, has_output in ((), True), ((GBP, "run", "--"), False):
            with self.file.open("wb") as log:
                self.work(*before, stdout=log if has_output else None, stderr=log)
            self.assertIn(NOTICE, self.file.read_bytes())

    def test_a_socket_gets_it_only_if_it_is_the_journal_or_is_asked_for(self):
        self.assertEqual(self.received_by_client(), b"")
        self.assertEqual(self.received_by_client(GBP, "run", "--"), b"")
        self.assertEqual(self.received_by_client(JOURNAL_STREAM="1:1"), b"")
        self.assertIn(NOTICE, self.received_by_client(JOURNAL_STREAM="{}"))
        self.assertIn(NOTICE, self.received_by_client(GBP_LOG="stderr"))

    def test_the_programs_own_file_does_not_get_it(self):
        for when in "before", "after":
            for settings in {}, {"GBP_DEADLINE": "so bad that it does not load"}:
                self.host("reuse-stderr", self.file, when, **settings)
                self.assertEqual(self.file.read_bytes(), b"")

    def test_writing_it_raises_no_signal_and_never_waits(self):
        reader, writer = os.pipe()
        with open(writer, "wb", 0) as pipe:
            pipe.write(bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
            self.work(stderr=pipe)
            os.close(reader)
            self.work(stderr=pipe)
        with self.file.open("ab") as log:
            self.work("prlimit", "--fsize=0", stderr=log, GBP_LOG="stderr")

    @needs_root
    def test_syslog_gets_it_otherwise_and_when_asked_for(self):
        (self.folder / "dev").mkdir()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
            syslog.bind(str(self.folder / "dev/log"))
            syslog.setblocking(False)
            for stderr, choice in (subprocess.DEVNULL, "auto"), (subprocess.PIPE, "syslog"):
                self.work(habit=("chroot", self.folder), stderr=stderr, GBP_LOG=choice)
                self.assertRegex(
                    syslog.recv(1000), rb"^<28>gbp_guest_host\[\d+\]: " + NOTICE + rb".*CPU\Z"
                )


if __name__ == "__main__":
    main()
