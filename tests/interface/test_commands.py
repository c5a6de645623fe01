"""Every option, exit status and JSON key that has been released still means the same."""

import json
import os
import subprocess

from harness import GBP, GBPD, CommandTest, main, running_daemon

SUBCOMMANDS = ["run", "doctor", "stats", "speed", "key"]


class CommandsTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.path = self.env["GBP_SOCKET"]
        self.gbpd = GBPD, "--socket", self.path

    def status(self, *command, **env):
        return self.run_command(*command, succeeds=None, **env).returncode

    def test_help_and_version(self):
        for command in (GBP,), *((GBP, name) for name in SUBCOMMANDS), self.gbpd:
            name = os.path.basename(command[0])
            for option in "--help", "-h":
                shown = self.run_command(*command, option)
                self.assertIn(f"\nUsage: {name} ", shown.stdout)
                self.assertEqual(shown.stderr, "")
            version = self.run_command(*command, "--version").stdout
            self.assertRegex(version, rf"\A{name} \d+\.\d+\.\d+\n\Z")

    def test_bad_usage_is_status_2_and_names_the_culprit(self):
        for line in (
            "walk",
            "--verbose",
            "run",
            "run --",
            "run --quiet",
            "doctor now",
            "stats me",
            "stats 0",
            "stats 99999999999",
            "stats --count 1",
            "stats --live --table",
            "stats --live --count -1",
            "stats --live --interval nan",
            "stats --live --interval",
            "speed --backend gpu",
            "speed --seconds nan",
            "speed --seconds 1s",
            "speed --jobs 1.5",
            "speed --threads 0",
            "key import a --out",
            "key lst",
            "key generate --out a --type DSA",
        ):
            with self.subTest(line):
                result = self.run_command(GBP, *line.split(), succeeds=False)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertRegex(result.stderr, r"\Agbp: .*\nRun with --help")
                self.assertTrue(any(word in result.stderr for word in line.split()[-2:]))
        for line in "now", "--backend daemon", "--devices a", "--client-memory 1K", "--group":
            with self.subTest(line):
                result = self.run_command(*self.gbpd, *line.split(), succeeds=False)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertRegex(result.stderr, rf"\Agbpd: .*{line.split()[0]}.*\nRun with --help")
        self.assertEqual(self.status(GBP), 2)

    def test_the_statuses_of_run(self):
        (self.folder / "notes").touch()
        self.assertEqual(self.status(GBP, "run", "true"), 0)
        self.assertEqual(self.status(GBP, "run", "--", "false"), 1)
        self.assertEqual(self.status(GBP, "run", "--", "true", GBP_OFFLOAD="?"), 125)
        self.assertEqual(self.status(GBP, "run", "--", "./notes"), 126)
        self.assertEqual(self.status(GBP, "run", "--", "./absent"), 127)

    def test_a_failure_is_status_1(self):
        self.assertEqual(self.status(GBP, "doctor", OPENSSL_CONF="absent.cnf"), 1)
        self.assertEqual(self.status(GBP, "stats", str(os.getpid())), 1)
        self.assertEqual(self.status(GBP, "speed", "--backend", "daemon"), 1)
        self.assertEqual(self.status(GBPD, "--backend", "host", "--socket", self.folder), 1)
        with open("/dev/full", "w") as full:
            lost = subprocess.run([GBP, "--help"], stdout=full, stderr=subprocess.PIPE, check=False)
        self.assertEqual(
            (lost.returncode, lost.stderr), (1, b"gbp: cannot write to standard output\n")
        )

    def test_the_options_of_stats_and_gbpd(self):
        options = f"--backend host --devices 0,1 --group {os.getegid()} --max-clients 1"
        with (
            running_daemon(self.path, *options.split(), "--client-memory", "1M"),
            self.background(
                GBP, "run", "--", "openssl", "s_server", "-nocert", "-accept", "127.0.0.1:0"
            ) as server,
        ):
            next(line for line in server.stdout if "ACCEPT" in line)
            pid = str(server.pid)
            for line, expected in (
                (f"{pid} {pid}", f'pid="{pid}"'),
                (f"--socket {self.path} {pid}", "\ngbpd_clients 0\n"),
                (f"--table {pid}", f"process {pid}"),
                (f"--live --interval 0.01 --count 1 {pid}", f"process {pid}"),
            ):
                self.assertIn(expected, self.run_command(GBP, "stats", *line.split()).stdout)

    def test_the_ends_of_each_range_and_every_back_end_are_accepted(self):
        """Parsing gets as far as an argument that nothing expects."""
        backends = [f"--backend {name}" for name in ("auto", "cuda", "hip", "multibuffer", "host")]
        for command, lines in (
            (self.gbpd, backends),
            (self.gbpd, ["--devices 255 --max-clients 16384 --client-memory 2G"]),
            (self.gbpd, ["--client-memory=1024KiB", "--client-memory 1048576"]),
            ((GBP, "speed"), [*backends, "--backend daemon"]),
            ((GBP, "speed"), ["--seconds 600 --threads 1024 --jobs 16384"]),
            ((GBP, "stats"), ["--live --interval 3600 --count 2147483647"]),
        ):
            for line in lines:
                result = self.run_command(*command, *line.split(), "--stop", succeeds=False)
                self.assertIn("not expected: --stop\n", result.stderr, line)

    def test_the_keys_of_speed(self):
        options = "--json --backend host --seconds 0.01 --threads 1 --jobs 1"
        found = json.loads(self.run_command(GBP, "speed", *options.split()).stdout)
        kinds = {key: type(value) for key, value in found.items()}
        self.assertEqual(
            kinds,
            {
                "backend": str,
                "openssl": str,
                "stock_has_mlkem": bool,
                "threads": int,
                "jobs": int,
                "operations": list,
                "handshakes": list,
            },
        )
        first = found["operations"][0]
        self.assertIn(first.pop("break_even_jobs"), (1, None))
        self.assertEqual(
            {key: type(value) for key, value in first.items()},
            {
                "name": str,
                "stock_per_second": float,
                "gbp_per_second": float,
                "multibuffer_per_second": type(None),
                "stock_latency_us": float,
                "gbp_latency_us": float,
            },
        )
        for row in found["handshakes"]:
            self.assertEqual(list(row), ["key", "stock_cpu_us", "gbp_cpu_us"])


if __name__ == "__main__":
    main()
