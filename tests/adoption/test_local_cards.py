"""GBP_LOCAL_CARDS, which the scripts set, on machines that a fake nvidia-smi describes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from harness import CommandTest, main
from installation import CMAKE

SOURCE = Path(__file__).resolve().parents[2]
LOCAL = "-DGBP_LOCAL_CARDS=ON"
EVERY_CARD = {"sm_80", "sm_89", "sm_90", "compute_80"}


def codes_for_hopper():
    said = subprocess.check_output([os.environ["CUDACXX"], "--version"], text=True)
    version = tuple(map(int, re.search(r"release (\d+)\.(\d+)", said).groups()))
    return {"sm_90a"} if version >= (12, 4) else None


class LocalCardsTest(CommandTest):
    def configure(self, cards, *options):
        """Configures one folder again and again, and returns what the kernels are compiled for."""
        query = self.folder / "nvidia-smi"
        query.write_text("#!/bin/sh\n" + "".join(f"echo {card}\n" for card in cards))
        query.chmod(0o755)
        self.env.pop("CUDAARCHS", None)
        command = (CMAKE, "-S", SOURCE, "--preset=demo", "-B", self.folder / "out")
        path = f"{self.folder}{os.pathsep}{self.env['PATH']}"
        self.said = self.run_command(*command, "-DGBP_PROVIDER=OFF", *options, PATH=path).stderr
        self.warns_when_packaged = b"warn_of_local_build" in self.read("out/CPackConfig.cmake")
        if "libgbp_cuda" not in self.read("out/build.ninja").decode():
            return set()
        commands = json.loads(self.read("out/compile_commands.json"))
        codes = {
            Path(one["file"]).name: set(re.findall(r",code=(\w+)", one["command"]))
            for one in commands
        }
        self.for_warpgroups = codes.get("warpgroups.cu")
        return codes["x25519.cu"]

    def test_the_build_follows_the_machine_until_the_preset_is_used_alone(self):
        self.assertEqual(self.configure(["7.5"], LOCAL), set())
        self.assertRegex(self.said, r"\ANo usable NVIDIA card.*-DGBP_CUDA=ON.*\n\Z")
        self.assertTrue(self.warns_when_packaged)

        self.assertEqual(self.configure(["8.6", "9.0", "9.0"], LOCAL), {"sm_86", "sm_90"})
        self.assertEqual(self.for_warpgroups, codes_for_hopper())
        self.assertTrue(self.warns_when_packaged)

        self.assertLessEqual(EVERY_CARD, self.configure(["8.6"]))
        self.assertEqual(self.for_warpgroups, codes_for_hopper())
        self.assertFalse(self.warns_when_packaged)

    def test_every_card_is_served_if_the_local_one_is_absent_or_newer_than_nvcc(self):
        self.assertLessEqual(EVERY_CARD, self.configure([], LOCAL, "-DGBP_CUDA=ON"))
        self.assertLessEqual(EVERY_CARD, self.configure(["9.0", "99.9"], LOCAL))

    def test_the_form_for_hopper_is_left_out_where_it_is_useless_or_would_not_compile(self):
        self.assertEqual(self.configure(["8.6"], LOCAL), {"sm_86"})
        self.assertIsNone(self.for_warpgroups)
        self.configure(["9.0"], LOCAL, "-DCMAKE_CUDA_FLAGS=-gencode=arch=compute_86,code=sm_86")
        self.assertIsNone(self.for_warpgroups)


if __name__ == "__main__":
    if not os.environ.get("CUDACXX"):
        print("skipped: built without CUDA")
        sys.exit(77)
    main()
