"""`gbp speed`, and the arguments of the gbp command."""

import json

from harness import GBP, CommandTest, main


class CommandsTest(CommandTest):
    def test_speed_without_a_card_says_what_it_measures(self):
        command = (GBP, "speed", "--seconds", "0.01", "--jobs", "2")
        output = self.run_command(*command, GBP_BACKEND="", CUDA_VISIBLE_DEVICES="").stdout
        self.assertRegex(output, "(?s)No GPU is available.*Back end: host|^Back end: multibuffer")
        self.run_command(*command, "--backend", "cuda", succeeds=False, CUDA_VISIBLE_DEVICES="")

    def test_speed_as_json_keeps_its_note_apart(self):
        command = (GBP, "speed", "--json", "--seconds", "0.01", "--jobs", "2", "--threads", "1")
        result = self.run_command(*command, GBP_BACKEND="", CUDA_VISIBLE_DEVICES="")
        backend = json.loads(result.stdout)["backend"]
        self.assertIn(backend, ("host", "multibuffer"))
        self.assertEqual("No GPU" in result.stderr, backend == "host")

    def test_speed_as_json_keeps_progress_apart(self):
        command = (GBP, "speed", "--json", "--seconds", "0.01", "--jobs", "2", "--threads", "1")
        off = {"GBP_X25519": "no", "GBP_RSA": "no"}  # it measures them all the same
        result = self.run_command(*command, GBP_BACKEND="host", **off)
        found = json.loads(result.stdout)
        rows = 22 if found["stock_has_mlkem"] else 19  # ML-DSA came with ML-KEM
        self.assertRegex(result.stderr, rf"(?s)1 of {rows}: x25519_keygen.*{rows} of {rows}: ")
        self.assertEqual((found["backend"], found["threads"], found["jobs"]), ("host", 1, 2))
        self.assertEqual(len(found["operations"]), rows)
        for row in found["operations"]:
            self.assertGreater(min(row["stock_per_second"], row["gbp_per_second"]), 0)
            behind = row["gbp_per_second"] < row["stock_per_second"]
            self.assertIn(row["break_even_jobs"], [None] if behind else [1, 2])

    def test_help_version_and_bad_arguments(self):
        self.assertIn("speed", self.run_command(GBP, "--help").stdout)
        self.assertRegex(self.run_command(GBP, "--version").stdout, r"^gbp \d+\.\d+\.\d+$")
        for arguments in ((), ("walk",), ("stats", "me"), ("speed", "--jobs", "0")):
            self.assertTrue(self.run_command(GBP, *arguments, succeeds=False).stderr)


if __name__ == "__main__":
    main()
