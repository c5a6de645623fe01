"""NVIDIA's driver is installed, and its card is ready, only after the program has started."""

import os
import shutil

from harness import main
from hosts import HOST, HostTest


class LateDriverTest(HostTest):
    def test_the_driver_is_sought_and_started_again(self):
        driver = self.folder / "libcuda.so.1"
        driver.touch()  # it cannot be loaded, and hides the machine's own
        env = {"GBP_BACKEND": "cuda", "LD_LIBRARY_PATH": str(self.folder)}
        with self.background(HOST, "offload", **env) as program:
            self.assertIn("no NVIDIA driver is installed", program.stdout.readline())
            os.replace(shutil.copy(os.environ["GBP_TEST_DRIVER"], self.folder / "new"), driver)
            self.assertEqual([program.stdout.readline() for _ in range(2)], ["cuInit\n"] * 2)


if __name__ == "__main__":
    main()
