"""The provider inside the openssl command."""

import contextlib
import re
import time

from harness import BACKEND, GBP, OPENSSL, CommandTest, main, parse_counters


class HandshakeTest(CommandTest):
    @contextlib.contextmanager
    def server(self, **env):
        self.openssl(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
            " -config /dev/null -keyout key.pem -out cert.pem"
        )
        arguments = "s_server -async -www -accept 127.0.0.1:0 -key key.pem -cert cert.pem"
        with self.background(GBP, "run", "--", OPENSSL, *arguments.split(), **env) as process:
            self.address = next(line for line in process.stdout if "ACCEPT" in line).split()[1]
            yield process

    def connect(self, options="-tls1_3 -groups X25519"):
        page = self.openssl(
            f"s_client -connect {self.address} -CAfile cert.pem -verify_return_error -ign_eof"
            f" {options}",
            stdin="GET / HTTP/1.0\r\n\r\n",
        ).stdout
        self.assertIn("HTTP/1.0 200 ok", page)
        return page

    def test_always_takes_every_key_from_stock_and_derives_on_the_back_end(self):
        with self.server(GBP_OFFLOAD="always", GBP_FALLBACK="no") as server:
            for _ in range(3):
                self.assertIn("TLSv1.3", self.connect())
            self.assertIn("TLSv1.2", self.connect("-tls1_2 -groups X25519:P-256"))
            used = {series: n for series, n in self.counters(server.pid).items() if n}
        self.assertEqual(used, {("x25519_keygen", "stock"): 4, ("x25519_derive", "backend"): 4})

    def test_the_defaults_offload_once_the_stock_has_arrived(self):
        with self.server() as server:
            handshakes = 0
            while handshakes < 200 and not self.counters(server.pid)["x25519_keygen", "stock"]:
                self.connect()
                handshakes += 1
            counters = self.counters(server.pid)
            self.assertIn(f'pid="{server.pid}"', self.run_command(GBP, "stats").stdout)
        self.assertEqual(counters["x25519_keygen", "stock"], 1)
        self.assertEqual(counters["x25519_derive", "backend"], handshakes)

    def test_other_groups_still_work(self):
        with self.server() as server:
            self.connect("-groups P-256")
            self.connect("-groups P-384")
            self.assertEqual(sum(self.counters(server.pid).values()), 0)

    def test_a_machine_without_a_card_says_so_once_and_serves(self):
        with self.server(GBP_BACKEND="cuda", CUDA_VISIBLE_DEVICES="") as server:
            for _ in range(3):
                self.connect()
            self.assertEqual(self.counters(server.pid)["x25519_derive", "cpu"], 3)
            server.terminate()
            self.assertEqual(server.stdout.read().count("; using the CPU"), 1)


class KeyFileTest(CommandTest):
    def test_generated_keys_open_without_gbp_and_files_reach_it(self):
        strict = {"GBP_OFFLOAD": "always", "GBP_FALLBACK": "no"}
        self.with_gbp("genpkey -algorithm X25519 -out a.pem", **strict)
        self.openssl("genpkey -algorithm X25519 -out b.pem")
        self.assertIn("valid", self.openssl("pkey -in a.pem -check -noout").stdout)
        for name in "ab":
            self.openssl(f"pkey -in {name}.pem -pubout -out {name}.pub")
        derive = "pkeyutl -derive -inkey a.pem -peerkey b.pub -out with"
        self.with_gbp(derive, **strict)
        self.openssl("pkeyutl -derive -inkey b.pem -peerkey a.pub -out without")
        self.assertEqual(*((self.folder / name).read_bytes() for name in ("with", "without")))
        self.with_gbp(derive, succeeds=False, GBP_BACKEND="daemon", **strict)


class SpeedTest(CommandTest):
    def test_openssl_speed_runs_on_the_back_end_with_all_that_select_can_take(self):
        arguments = "speed -seconds 3 -elapsed -async_jobs 1000 ecdhx25519"
        limited = ["sh", "-c", 'ulimit -n 1024; exec "$@"', "sh", GBP, "run", "--", OPENSSL]
        with self.background(*limited, *arguments.split()) as speed:
            offloaded = 0
            while speed.poll() is None and offloaded <= 1000:
                time.sleep(0.05)
                text = self.run_command(GBP, "stats").stdout
                own = "\n".join(line for line in text.split("\n") if f'"{speed.pid}"' in line)
                offloaded = parse_counters(own).get(("x25519_derive", "backend"), 0)
            output = speed.communicate(timeout=120)[0]
        self.assertEqual(speed.returncode, 0, output)
        self.assertGreater(offloaded, 1000)
        self.assertNotIn("gbp:", output)
        self.assertIn("ecdh (X25519)", output)

    def test_gbp_speed_names_its_back_end_and_gives_rates(self):
        output = self.run_command(GBP, "speed", "--seconds", "0.05", "--jobs", "8").stdout
        self.assertIn(f"Back end: {BACKEND}", output)
        rows = re.findall(r"^(\w+) +[1-9]\d* +[1-9]\d* +[\d.]+$", output, re.MULTILINE)
        self.assertEqual(rows, ["x25519_keygen", "x25519_derive"])


if __name__ == "__main__":
    main()
