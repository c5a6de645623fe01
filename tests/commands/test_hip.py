"""What can be known of the HIP back end without an AMD card. GBP_TEST_LIBRARY names libgbp_hip."""

import os
import re
import shutil
import struct
import unittest
from pathlib import Path

from harness import GBP, GBPD, OPENSSL, STRICT, CommandTest, main

LIBRARY = Path(os.environ["GBP_TEST_LIBRARY"])
READELF = shutil.which("llvm-readelf-19") or shutil.which("llvm-readelf")
BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"


def code_objects(processor):
    """Each source file has a bundle: a count, then an offset, a size and a name for each target."""
    data = LIBRARY.read_bytes()
    for bundle in re.finditer(BUNDLE, data):
        (count,) = struct.unpack_from("<Q", data, bundle.end())
        entry = bundle.end() + 8
        for _ in range(count):
            offset, size, length = struct.unpack_from("<QQQ", data, entry)
            entry += 24 + length
            if data[entry - length : entry].endswith(processor.encode()):
                yield data[bundle.start() + offset :][:size]


@unittest.skipUnless(READELF, "needs LLVM's readelf")
class MachineCodeTest(CommandTest):
    def kernels(self, processor):
        found = []
        for code in code_objects(processor):
            (self.folder / "code").write_bytes(code)
            notes = self.run_command(READELF, "--notes", "code").stdout
            found += [dict(re.findall(r"\.(\w+): +(\S+)", k)) for k in notes.split("\n  - ")[1:]]
        if not found:
            self.skipTest(f"not built for {processor}")
        return [kernel for kernel in found if "name" in kernel]

    def check(self, processor, wave):
        kernels = self.kernels(processor)
        self.assertGreater(len(kernels), 100)
        for kernel in kernels:
            with self.subTest(kernel["name"]):
                self.assertEqual(int(kernel["wavefront_size"]), wave)
                self.assertLessEqual(
                    int(kernel["vgpr_count"]), 256
                )  # two waves fit a gfx90a's SIMD
                self.assertEqual(
                    (kernel["vgpr_spill_count"], kernel["sgpr_spill_count"]), ("0", "0")
                )
                # Nothing would wipe private memory. The sampler of the public matrix has two words
                # there.
                allowed = 8 if re.search("Sample.*Matrix", kernel["name"]) else 0
                self.assertLessEqual(int(kernel["private_segment_fixed_size"]), allowed)

    def test_gfx90a_keeps_all_in_registers(self):
        self.check("gfx90a", 64)

    def test_gfx1030_keeps_all_in_registers(self):
        self.check("gfx1030", 32)


@unittest.skipIf(Path("/dev/kfd").exists(), "this machine has AMD's driver")
class NoCardTest(CommandTest):
    generate = "genpkey -algorithm X25519"

    def test_the_provider_says_so_and_the_cpu_serves(self):
        served = self.with_gbp(self.generate, GBP_BACKEND="hip", GBP_OFFLOAD="always")
        self.assertIn("BEGIN PRIVATE KEY", served.stdout)
        self.assertEqual(
            served.stderr, "gbp: no usable device (no AMD card was found); using the CPU\n"
        )

    def test_the_daemon_says_so(self):
        options = ("--socket", self.env["GBP_SOCKET"], "--backend", "hip")
        self.assertIn("no AMD card", self.run_command(GBPD, *options, succeeds=False).stderr)

    def test_the_provider_loads_without_the_library(self):
        build = Path(GBP).parent.parent
        for program in Path(GBP), *build.glob("lib*/**/ossl-modules/gbp.so"):
            copy = self.folder / program.relative_to(build)
            copy.parent.mkdir(parents=True)
            shutil.copy(program, copy)
        command = ("bin/gbp", "run", "--", OPENSSL, *self.generate.split())
        refused = self.run_command(*command, GBP_BACKEND="hip", succeeds=False, **STRICT)
        self.assertIn("libgbp_hip or ROCm cannot be loaded", refused.stderr)


if __name__ == "__main__":
    main()
