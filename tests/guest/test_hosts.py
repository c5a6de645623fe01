"""Programs with old habits and tight limits survive gbp, in their own process and with gbpd."""

import os
import re

from harness import BACKEND, main, running_daemon
from hosts import HostTest, listed_calls, needs_root

ALWAYS = {"GBP_OFFLOAD": "always"}
# The host program's own, the C library's and OpenSSL's.
UNMODIFIED = """access brk exit_group getcwd lseek pread64 pselect6 select statx sysinfo"""


class EitherWay:
    def test_it_closes_the_standard_descriptors(self):
        self.host("close-standard", **ALWAYS)

    def test_it_ends_with_pthread_exit(self):
        self.assertEqual(self.host("pthread-exit").stdout, "last thread\nexit handler\n")

    def test_it_cancels_a_thread(self):
        self.host("cancel", **ALWAYS)

    def test_a_plugin_uses_openssl_while_it_is_loaded(self):
        self.host("plugin", os.environ["GBP_TEST_PLUGIN"])

    def test_its_threads_have_small_stacks(self):
        for kibibytes in 16, 24, 32, 36, 40, 48, 64:
            self.host("small-stack", kibibytes, **ALWAYS)

    def test_its_limit_on_the_stack_is_small(self):
        self.host("offload", limits=["--stack=65536"])

    def test_it_may_write_no_file(self):
        self.host("offload", limits=["--fsize=0"])

    def test_it_needs_the_memory_and_the_descriptors_that_it_has(self):
        self.host("allocate", 300, limits=[f"--as={400 << 20}"])
        self.host("allocate", 40, limits=[f"--data={56 << 20}"])
        self.host("allocate", 1, limits=["--nofile=4"])

    def test_it_waits_with_select(self):
        paused = int(self.host("many-jobs", limits=["--nofile=4096"], **ALWAYS).stdout)
        self.assertGreater(paused, 100)

    def test_it_closes_a_descriptor_whose_number_gbp_uses_again(self):
        self.host("close-one", **ALWAYS)

    def numbers_of(self, calls):
        command = os.environ["CXX"], "-dM", "-E", "-x", "c++", "-"
        macros = self.run_command(*command, stdin="#include <sys/syscall.h>").stdout
        wanted = {*calls, *UNMODIFIED.split()}
        return [n for name, n in re.findall(r"__NR_(\w+) (\d+)", macros) if name in wanted]

    def test_it_allows_only_the_system_calls_that_the_manual_lists(self):
        for settings in {}, ALWAYS:
            self.host("filter", *self.numbers_of(listed_calls(*self.rows)), **settings)

    def test_it_refuses_the_system_calls_that_unmodified_openssl_does_not_make(self):
        basic = "clock_gettime clock_nanosleep futex getpid getrandom mmap munmap rt_sigprocmask"
        for settings in {}, ALWAYS:
            self.host("refuse", *self.numbers_of(basic.split()), **settings)


class InProcessTest(EitherWay, HostTest):
    rows = ("| Always", "| Without `gbpd`") + (("| NVIDIA's driver",) if BACKEND == "cuda" else ())

    # NVIDIA's driver has descriptors and threads of its own, and gbp has no say over them.
    if BACKEND != "cuda":

        def test_it_closes_its_descriptors_and_uses_their_numbers_again(self):
            self.host("close-descriptors", **ALWAYS)

        @needs_root
        def test_it_ends_with_pthread_exit_in_a_chroot(self):
            said = self.host("pthread-exit", self.folder).stdout
            self.assertEqual(said, "last thread\nexit handler\n")


class WithDaemonTest(EitherWay, HostTest):
    rows = ("| Always", "| With `gbpd`")

    def setUp(self):
        super().setUp()
        self.enterContext(running_daemon(self.env["GBP_SOCKET"], "--backend", BACKEND))
        self.env["GBP_BACKEND"] = "daemon"

    def test_it_closes_its_descriptors_and_uses_their_numbers_again(self):
        self.host("close-descriptors", **ALWAYS)

    @needs_root
    def test_it_locks_all_of_its_memory(self):
        kibibytes = int(self.host("lock-memory", **ALWAYS).stdout.split()[1])
        self.assertLess(kibibytes, 48 << 10)


if __name__ == "__main__":
    main()
