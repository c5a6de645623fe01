"""What scripts/figures.py makes of good and bad results."""

import unittest

from pages import MACHINE, ROOT, PagesTest, entry, median_rate, rate

KERNEL = "kernel/x25519_derive/cuda"
BULK = "bulk/x25519_derive/cuda"


class CommittedPageTest(PagesTest):
    def test_it_is_what_the_script_would_write(self):
        self.publish()
        self.assertEqual(self.page.read_text(), (ROOT / "docs/performance.md").read_text())

    def test_only_tables_with_rows_change(self):
        before = self.page.read_text().replace(self.table("finish"), "")
        said = self.publish(self.results(rate("finish/p256_precomputed_sign/cuda/keys:10000", 4)))
        self.assertIn("| `p256_sign`, precomputed | 0.250 |", self.table("finish"))
        self.assertEqual(self.page.read_text().replace(self.table("finish"), ""), before)
        self.assertIn("rates: no rows, so it stands as it was", said)

    def test_a_second_run_changes_nothing(self):
        files = self.results(median_rate(KERNEL, 7)), self.results(rate(BULK, 6))
        self.assertIn("wrote", self.publish(*files))
        self.assertNotIn("wrote", self.publish(*files))
        self.assertNotIn("wrote", self.publish())


class FiguresTest(PagesTest):
    def setUp(self):
        super().setUp()
        self.empty_the_tables()

    def test_medians_are_preferred_and_single_runs_marked(self):
        self.publish(
            self.results(rate(KERNEL, 1), median_rate(KERNEL, 7), rate(BULK, 5)),
            self.results(rate(KERNEL, 9), rate(BULK, 6)),
        )
        self.assertIn(r"| `x25519_derive` | 7.00 | 6.00\* | | | | |", self.table("rates"))
        self.assertIn(f"\n{MACHINE}; medians of 5.\n\\* A single run.", self.table("rates"))

    def test_repetitions_without_a_median_get_one(self):
        self.publish(self.results(*(rate(KERNEL, value) for value in (1, 2000, 1234.4))))
        self.assertIn("| `x25519_derive` | 1,230 |", self.table("rates"))
        self.assertIn("medians of 3.", self.table("rates"))

    def test_times_are_in_milliseconds(self):
        row = entry("lone/x25519_derive/cuda/idle_us:200", real_time=99.96, time_unit="us")
        self.publish(self.results(row, rate("openssl1/x25519_derive/callers:1/jobs:0", 0.05)))
        self.assertIn("| `x25519_derive` | | | 0.100 | 0.0200 |", self.table("latency"))
        self.assertIn("Each is a single run.", self.table("latency"))

    def test_figures_that_a_run_lacks_stay_with_their_hardware(self):
        self.publish(self.results(rate(KERNEL, 7), rate(BULK, 6), gpu="Older Card"))
        self.publish(self.results(median_rate(KERNEL, 8)))
        self.assertIn(r"| `x25519_derive` | 8.00 | 6.00\*† |", self.table("rates"))
        self.assertIn("† From earlier:\nOlder Card, 7 cores", self.table("rates"))
        self.publish(self.results(median_rate(KERNEL, 8), median_rate(BULK, 5)))
        self.assertNotRegex(self.table("rates"), "†|Older")

    def test_the_context_tells_apart_rows_of_one_name(self):
        beside = "beside/x25519_derive/cuda/rsa2048:0"
        on_cpu = "cpu1/mlkem512_keygen/none/callers:1/jobs:0"
        self.publish(
            self.results(entry(beside, real_time=1), rate(on_cpu, 0.003)),
            self.results(entry(beside, real_time=2), cuda_connections="2"),
            self.results(rate(on_cpu, 0.004), gpu="no card", openssl="OpenSSL 3.0.1 3 Feb 2001"),
        )
        self.assertIn("defaults | 1.00 | | |\n| As under `gbp run` | 2.00 |", self.table("beside"))
        self.assertIn("3.0 | 4.00 | | |\n| 512 | OpenSSL's, under 3.5 | 3.00 |", self.table("cpu"))

    def test_the_readme_has_the_librarys_better_rate(self):
        self.publish(self.results(rate(BULK, 6), rate("request/x25519_derive/cuda/callers:8", 9)))
        headline = self.table("headline", "README.md")
        self.assertIn("| X25519 derivation | | | 9.00 |", headline)
        self.assertIn(MACHINE, headline)

    def test_losses_are_listed_but_no_wins_or_ties(self):
        rates = {"x25519_derive": (2, 50), "p256_ecdh": (49, 50), "p256_verify": (60, 50)}
        rows = [rate(f"bulk/{name}/cuda", ours) for name, (ours, _) in rates.items()]
        rows += [rate(f"openssl/{name}/callers:7/jobs:0", one) for name, (_, one) in rates.items()]
        self.publish(self.results(*rows, rate("kernel/rsa2048_private/cuda", 0.535)))
        self.assertEqual(
            self.table("losses").strip().splitlines()[2:],
            [
                "| `kernel` | other kernels | 1 of 1 | 2.0 | `rsa2048_private` |",
                "| `bulk` | OpenSSL on all cores | 1 of 3 | 25 | `x25519_derive` |",
            ],
        )

    def test_a_row_with_a_failed_repetition_is_refused(self):
        failed = entry(KERNEL, error_occurred=True, error_message="wrong output")
        said = self.publish(self.results(failed, median_rate(KERNEL, 7), rate(BULK, 6)), status=1)
        self.assertIn(f"{KERNEL} failed: wrong output", said)
        self.assertIn("| `x25519_derive` | | 6.00 |", self.table("rates"))

    def test_rows_without_a_card_are_refused_even_if_they_name_no_back_end(self):
        rows = rate("bulk/x25519_derive/host", 1), rate("openssl/p256_ecdh/callers:7/jobs:0", 7777)
        said = self.publish(self.results(*rows, gpu="no card"), status=1)
        self.assertIn("2 of its rows need a card", said)
        self.assertNotRegex(self.table("rates"), "7,780|Synthetic")


class BadInputTest(PagesTest):
    def assert_refused(self, complaint, *files):
        before = self.page.read_text()
        self.assertIn(complaint, self.publish(self.results(rate(BULK, 6)), *files, status=2))
        self.assertEqual(self.page.read_text(), before)

    def test_bad_files(self):
        file = self.root / "bad.txt"
        self.assert_refused("bad.txt: No such file", file)
        for text, complaint in (
            (b'{"context": {', "not JSON, or cut short"),
            (b"\xff", "not JSON"),
            (b"[]", "not gbp_bench's output"),
            (b'{"context": {}}', "not gbp_bench's output, as it lacks 'gpu'"),
        ):
            file.write_bytes(text)
            self.assert_refused(f"bad.txt: {complaint}", file)

    def test_bad_counters(self):
        for row in (entry(KERNEL), rate(KERNEL, float("nan")), rate(KERNEL, -1)):
            self.assert_refused(f"{KERNEL} has no usable `items_per_second`", self.results(row))

    def test_two_kinds_of_card(self):
        self.assert_refused("one card's files", self.results(rate(KERNEL, 1), gpu="Other Card"))

    def test_a_page_that_would_lose_something(self):
        text = self.page.read_text()
        for old, new, complaint in (
            ("<!-- figures: grid -->", "", "it needs one line `<!-- figures: grid -->`"),
            ("| `mlkem512` |", "| `unheard_of` |", "the catalogue has no such row"),
            ("| `mlkem512` | ", "| `mlkem512` | about ", "is no figure of column `keygen`"),
        ):
            self.page.write_text(text.replace(old, new))
            self.assert_refused(complaint)


if __name__ == "__main__":
    unittest.main()
