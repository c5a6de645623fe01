"""Every metric and label that has been released is there, and the reference lists them."""

import collections
import re

from harness import GBP, OPENSSL, STRICT, CommandTest, main, running_daemon
from reference import ROOT, table

RELEASED = {
    "gbp_operations_total": ("counter", {"op", "path", "pid"}),
    "gbp_cpu_operations_total": ("counter", {"op", "reason", "pid"}),
    "gbp_batch_size": ("histogram", {"op", "pid"}),
    "gbp_batch_latency_seconds": ("histogram", {"op", "pid"}),
    "gbp_stock_level": ("gauge", {"op", "pid"}),
    "gbp_device_healthy": ("gauge", {"op", "fault", "pid"}),
    "gbp_abandoned_jobs_total": ("counter", {"pid"}),
    "gbpd_clients": ("gauge", set()),
    "gbpd_refusals_total": ("counter", {"reason"}),
    "gbpd_expelled_clients_total": ("counter", set()),
    "gbpd_evicted_clients_total": ("counter", set()),
    "gbpd_operations_total": ("counter", {"op"}),
    "gbpd_batch_latency_seconds": ("summary", {"op"}),
    "gbpd_wrong_results_total": ("counter", {"op"}),
    "gbpd_device_healthy": ("gauge", {"op", "fault"}),
    "gbpd_held_keys": ("gauge", {"state"}),
    "gbpd_held_signatures_total": ("counter", {"path"}),
    "gbpd_held_refusals_total": ("counter", {"reason"}),
}
OPERATIONS = """
    x25519_keygen x25519_derive p256_keygen p256_ecdh p256_sign p256_verify
    p384_keygen p384_ecdh p384_sign p384_verify
    ed25519_keygen ed25519_sign ed25519_verify x25519mlkem768_encaps
    rsa2048_private rsa3072_private rsa4096_private rsa2048_public rsa3072_public rsa4096_public
    mlkem512_keygen mlkem512_encaps mlkem512_decaps mlkem768_keygen mlkem768_encaps mlkem768_decaps
    mlkem1024_keygen mlkem1024_encaps mlkem1024_decaps mldsa44_keygen mldsa44_sign mldsa44_verify
    mldsa65_keygen mldsa65_sign mldsa65_verify mldsa87_keygen mldsa87_sign mldsa87_verify
"""
REFUSALS = {"malformed", "wrong_version", "not_admitted", "full", "no_resources"}
SUFFIXES = {"histogram": {"_bucket", "_sum", "_count"}, "summary": {"_sum", "_count"}}


class MetricsTest(CommandTest):
    def scrape(self):
        """`gbp stats` for gbpd and a client, after a handshake that takes all three paths."""
        path = self.env["GBP_SOCKET"]
        request = "req -x509 -newkey ec -pkeyopt group:P-521 -nodes -subj /CN=a -config /dev/null"
        self.openssl(f"{request} -keyout key -out cert")
        self.openssl(
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=b -config /dev/null -out theirs"
            " -keyout their_key"
        )
        server = "s_server -www -accept 127.0.0.1:0 -key key -cert cert -groups X25519 -Verify 1"
        env = STRICT | {"GBP_BACKEND": "daemon", "GBP_STOCK_MEMORY": "64K"}
        with (
            running_daemon(path, "--backend", "host"),
            self.background(GBP, "run", "--", OPENSSL, *server.split(), **env) as process,
        ):
            address = next(line for line in process.stdout if "ACCEPT" in line).split()[1]
            client = f"s_client -ign_eof -connect {address} -cert theirs -key their_key"
            self.openssl(client, stdin="GET / HTTP/1.0\n\n")
            return self.run_command(GBP, "stats", "--socket", path, str(process.pid)).stdout

    def parse(self, text):
        """Returns each metric's type, and the values that each of its labels takes."""
        types = dict(re.findall(r"^# TYPE (\w+) (\w+)$", text, re.MULTILINE))
        self.assertEqual(re.findall(r"^# HELP (\w+) \S", text, re.MULTILINE), list(types))
        values = {name: collections.defaultdict(set) for name in types}
        suffixes = collections.defaultdict(set)
        for line in text.splitlines():
            if line.startswith("# "):
                name = line.split()[2]
                continue
            sample = re.fullmatch(rf"{name}(\w*)(?:\{{(.+)\}})? \d+(\.\d+)?", line)
            self.assertTrue(sample, line)
            suffixes[name].add(sample[1])
            for pair in sample[2].split(",") if sample[2] else []:
                label, value = re.fullmatch(r'(\w+)="([\w.+]+)"', pair).groups()
                values[name][label].add(value)
        for name, kind in types.items():
            self.assertEqual(suffixes[name], SUFFIXES.get(kind, {""}), name)
            self.assertEqual(name.endswith("_total"), kind == "counter", name)
        return types, values

    def test_the_metrics_are_those_released_and_those_in_the_reference(self):
        types, values = self.parse(self.scrape())
        found = {name: (types[name], values[name].keys() - {"le"}) for name in types}
        self.assertEqual(found, RELEASED)
        listed = {
            name: (kind[0], set(labels)) for name, (kind, labels, _) in table("Metric").items()
        }
        self.assertEqual(listed, found)

        operations = values["gbp_operations_total"]
        self.assertCountEqual(operations["op"], OPERATIONS.split())
        schemes = table("Scheme")
        named = [f"{scheme}_{verb}" for scheme, (verbs,) in schemes.items() for verb in verbs]
        self.assertCountEqual(named, operations["op"])
        self.assertEqual(operations["path"], {"backend", "stock", "cpu"})
        self.assertCountEqual(table("`path`"), operations["path"])
        self.assertEqual(values["gbpd_refusals_total"]["reason"], REFUSALS)
        self.assertCountEqual(table("A refusal's `reason`"), REFUSALS)

        sizes = {str(2**i) for i in range(17)}
        self.assertEqual(values["gbp_batch_size"]["le"], sizes | {"+Inf"})
        times = {f"{2**i / 1e6:.6f}" for i in range(17)}
        self.assertEqual(values["gbp_batch_latency_seconds"]["le"], times | {"+Inf"})

    def test_the_reference_has_just_the_reasons_that_exist(self):
        header = (ROOT / "include/gbp/reason.hpp").read_text()
        names = re.search(r"reason_names = .*?\{(.*?)\}", header, re.DOTALL)[1]
        self.assertCountEqual(table("`reason` or `fault`"), re.findall(r'"(\w+)"', names))


if __name__ == "__main__":
    main()
