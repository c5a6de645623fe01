"""`gbpd --metrics`, as a real Prometheus scrapes it, with the shipped rules and dashboard."""

import contextlib
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import unittest
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from deployment import SHIPPED, Daemon, Nginx, Service, Site, free_port, obstacle, wait_until
from harness import GBP, GBPD, main
from tls_clients import Client

RULES = SHIPPED / "monitoring/alerts.yml"
DASHBOARD = json.loads((SHIPPED / "monitoring/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
# The system's configuration of OpenSSL chooses the client's group.
DERIVATIONS = 'gbp_operations_total{op=~".*_(derive|ecdh)",path="backend",program="nginx"}'


def get(address, path, **options):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(f"http://{address}{path}", **options)
    with opener.open(request, timeout=60) as response:
        return response.read().decode()


class MetricsTest(unittest.TestCase):
    def setUp(self):
        self.site = Site(Path(GBP), "host")
        self.addCleanup(self.site.close)
        self.address = f"127.0.0.1:{free_port()}"
        self.daemon = Daemon(self.site, ["--keys", self.site.keys, "--metrics", self.address])
        self.env = self.site.with_gbp(offload="always", precompute="no")

    def check_with_promtool(self):
        text = get(self.address, "/metrics")
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        return text

    def test_a_series_goes_on_through_a_reload_and_every_query_of_the_dashboard_runs(self):
        original = self.site.certificate("ecdsa")
        server = Nginx(self.site, self.site.held(original), self.env)
        server.certificate = original
        folder = self.site.subfolder("prometheus")
        job = {"job_name": "gbpd", "static_configs": [{"targets": [self.address]}]}
        settings = {"global": {"scrape_interval": "500ms"}, "rule_files": [str(RULES)]}
        (folder / "settings").write_text(json.dumps(settings | {"scrape_configs": [job]}))
        api = f"127.0.0.1:{free_port()}"
        options = f"--config.file={folder}/settings", f"--storage.tsdb.path={folder}/data"
        prometheus = Service(self.site, ["prometheus", *options, f"--web.listen-address={api}"])
        prometheus.wait_until(lambda: "ready to receive" in prometheus.output(), "it is ready")

        def values(query):
            answer = get(api, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
            return [float(row["value"][1]) for row in json.loads(answer)["data"]["result"]]

        for total in 10, 20:
            for _ in range(10):
                Client(server).visit()
            wait_until(lambda n=total: values(DERIVATIONS) == [n], f"it has seen {total}")
            server.reload()
        self.assertEqual(values(f"resets({DERIVATIONS}[5m])"), [0])
        self.assertEqual(values("gbpd_key_signatures_total"), [20])
        self.assertEqual(values("ALERTS"), [])
        for query in QUERIES:
            found = values(query.replace("$instance", ".*").replace("$__rate_interval", "1m"))
            is_idle_here = re.search("upstream|gateway|refusals|gbp_cpu_operations", query)
            self.assertTrue(found or is_idle_here, query)

        page = (SHIPPED.parent / "docs/settings.md").read_text()
        served = re.findall(r"^# TYPE (\w+)", self.check_with_promtool(), re.MULTILINE)
        used = re.findall(
            r"\b(gbpd?_\w+?)(?:_sum|_count)?\b", RULES.read_text() + " ".join(QUERIES)
        )
        self.assertEqual([name for name in served + used if f"`{name}`" not in page], [])

    def test_a_programs_name_stays_text(self):
        program = shutil.copy(shutil.which("openssl"), self.site.folder / 'a"b\\c\n}é')
        speed = program, "speed", "-seconds", "600", "ecdhx25519"
        Service(self.site, speed, self.env)
        wait_until(lambda: r'program="a\"b\\c?}??"' in self.check_with_promtool())

    def test_http(self):
        host, port = self.address.split(":")
        with contextlib.ExitStack() as idle:
            for _ in range(100):
                idle.enter_context(socket.create_connection((host, port)))
            idle.enter_context(socket.create_connection((host, port))).sendall(b"nonsense\r\n\r\n")
            self.assertEqual(get(self.address, "/healthz?now"), "ok\n")
        self.assertEqual(get(self.address, "/metrics", method="HEAD"), "")
        self.assertRaisesRegex(urllib.error.HTTPError, "404", get, self.address, "/")
        self.assertRaisesRegex(
            urllib.error.HTTPError, "405", get, self.address, "/metrics", method="PUT"
        )

        for address, status in (
            (self.address, 1),
            ("9464", 2),
            ("localhost:9464", 2),
            ("::1:9464", 2),
        ):
            command = (
                GBPD,
                "--backend",
                "host",
                "--socket",
                self.site.folder / "s",
                "--metrics",
                address,
            )
            refused = subprocess.run(command, capture_output=True, text=True, check=False)
            self.assertEqual((refused.returncode, address in refused.stderr), (status, True))
        self.daemon.process.send_signal(signal.SIGUSR2)
        self.daemon.wait_until(lambda: self.daemon.output().count("listening") == 2, "it is back")
        self.assertEqual(get(self.address, "/healthz"), "ok\n")

    def test_the_alert_rules(self):
        cases = Path(__file__).with_name("alerts_test.yml")
        subprocess.run(["promtool", "test", "rules", cases], check=True)
        names = set(re.findall(r"alert: (\w+)", RULES.read_text()))
        self.assertEqual(names, set(re.findall(r'alertname="(\w+)"', cases.read_text())))


if __name__ == "__main__":
    if reason := obstacle("nginx") or obstacle("prometheus"):
        print(f"skipped: {reason}")
        sys.exit(77)
    main()
