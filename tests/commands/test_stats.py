"""gbp stats, on a server that knows nothing of it."""

import contextlib
import os
import re
import stat
import struct
from pathlib import Path

from harness import GBP, OPENSSL, STRICT, CommandTest, main

SAMPLE = re.compile(r'(gbp_\w+)\{((?:\w+="[\w.+-]+",?)+)\} ([\d.e+-]+)')


class StatsTest(CommandTest):
    @contextlib.contextmanager
    def server(self, **env):
        """Yields the process id of a server that has made three handshakes."""
        self.openssl(
            "req -x509 -newkey ed25519 -nodes -subj /CN=a -config /dev/null -keyout key -out cert"
        )
        arguments = "s_server -www -accept 127.0.0.1:0 -key key -cert cert -groups X25519"
        with self.background(GBP, "run", "--", OPENSSL, *arguments.split(), **env) as process:
            address = next(line for line in process.stdout if "ACCEPT" in line).split()[1]
            for _ in range(3):
                self.openssl(f"s_client -ign_eof -connect {address}", stdin="GET / HTTP/1.0\n\n")
            yield str(process.pid)

    def samples(self, pid):
        """Checks the format, and returns the values by series, without the pid."""
        found = {}
        declared = []
        for line in self.run_command(GBP, "stats", pid).stdout.splitlines():
            if line.startswith("# TYPE"):
                declared.append(line.split()[2])
            elif not line.startswith("# HELP"):
                name, labels, value = SAMPLE.fullmatch(line).groups()
                self.assertTrue(name.startswith(declared[-1]), line)
                series = name + " " + re.sub(f',?pid="{pid}"|"', "", labels).strip(",")
                self.assertNotIn(series.strip(), found)
                found[series.strip()] = float(value)
        self.assertEqual(len(declared), len(set(declared)))
        return found

    def test_prometheus_text_has_batches_stock_and_health(self):
        with self.server(**STRICT) as pid:
            found = self.samples(pid)
        for series, value in {
            "gbp_operations_total op=x25519_derive,path=backend": 3,
            "gbp_batch_size_sum op=x25519_derive": 3,
            "gbp_batch_size_count op=x25519_derive": 3,
            "gbp_batch_size_bucket op=x25519_derive,le=1": 3,
            "gbp_batch_latency_seconds_bucket op=x25519_derive,le=+Inf": 3,
            "gbp_device_healthy op=x25519_derive,fault=none": 1,
            "gbp_abandoned_jobs_total": 0,
        }.items():
            self.assertEqual(found.get(series), value, series)
        self.assertGreater(found["gbp_stock_level op=x25519_keygen"], 0)
        self.assertGreater(found["gbp_batch_latency_seconds_sum op=x25519_derive"], 0)

    def test_each_fallback_has_its_reason(self):
        for env, reason in (
            ({}, "cannot_pause"),
            ({"GBP_OFFLOAD": "never"}, "disabled"),
            ({"GBP_OFFLOAD": "always", "GBP_BACKEND": "daemon"}, "no_device"),
        ):
            with self.subTest(reason), self.server(**env) as pid:
                series = f"gbp_cpu_operations_total op=x25519_derive,reason={reason}"
                self.assertEqual(self.samples(pid)[series], 3)
                table = self.run_command(GBP, "stats", "--table", pid).stdout
                self.assertRegex(table, rf"\nx25519_derive +0 +0 +3 .* {reason}\n")

    def test_a_table_gives_totals_and_a_live_one_rates(self):
        with self.server(**STRICT) as pid:
            table = self.run_command(GBP, "stats", "--table", pid).stdout
            live = ("--live", "--interval", "0.02", "--count", "2")
            rates = self.run_command(GBP, "stats", *live, pid).stdout
        self.assertIn(f"openssl, process {pid}, 0 abandoned jobs\n", table)
        self.assertRegex(table, r"\nx25519_derive +3 +0 +0 +1\.0 +[\d.]+ +- +ok +-\n")
        self.assertNotIn("rsa", table)
        self.assertEqual(len(re.findall(r"\nx25519_derive +0 +0 +0 ", rates)), 2)

    def test_a_live_table_ends_with_its_process(self):
        with contextlib.ExitStack() as stack:
            with self.server() as pid:
                watcher = stack.enter_context(
                    self.background(GBP, "stats", "--live", "--interval", "0.02", pid)
                )
                self.assertIn(pid, watcher.stdout.readline())
            self.assertIn(f"gbp: process {pid}: ", watcher.communicate(timeout=60)[0])

    def test_the_counters_hold_no_key_and_nobody_else_may_write_them(self):
        with self.server(**STRICT) as pid:
            (page,) = (p for p in Path(f"/proc/{pid}/fd").iterdir() if "gbp" in os.readlink(p))
            self.assertEqual(page.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH), 0)
            contents = page.read_bytes()
            self.openssl("pkey -in key -outform DER -out key.der")
            self.assertNotIn((self.folder / "key.der").read_bytes()[-16:], contents)
            with self.assertRaises(PermissionError), page.open("r+b", buffering=0) as writable:
                writable.write(contents[:8])

    def test_its_memory_is_bounded_whatever_a_process_holds(self):
        rows = 1024
        names = b"".join(f"op{n}".encode().ljust(64, b"\0") for n in range(rows))
        header = struct.pack("8sqQ", b"gbpstat\2", os.getpid(), rows).ljust(64, b"\0")
        for _ in range(200):
            page = self.enterContext(open(os.memfd_create("gbp-statistics"), "wb", 0))
            page.write(header + names)
            page.truncate(1 << 30)
        command = "prlimit", f"--data={64 << 20}", GBP, "stats", str(os.getpid())
        self.assertIn('op="op1023"', self.run_command(*command).stdout)

    def test_it_says_what_is_wrong_with_a_pid(self):
        plain = self.run_command(GBP, "stats", str(os.getpid()), succeeds=False)
        self.assertIn("has no gbp counters", plain.stderr)
        absent = self.run_command(GBP, "stats", "2000000000", succeeds=False)
        self.assertIn("no such process", absent.stderr)


if __name__ == "__main__":
    main()
