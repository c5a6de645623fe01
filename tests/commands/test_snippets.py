"""Runs the README's commands and its C++, and compiles the excerpts that cannot be run.

CXX names the compiler, and GBP_TEST_BOOST Boost's folders. test_docs.py ties the documents' C++ to
the files.
"""

import contextlib
import os
import re
import shlex
import shutil
import unittest

from harness import GBP, OPENSSL, TlsTest, main
from pages import README, ROOT, blocks

# The README's commands that are run here, by how they begin, and what keeps each brief and local.
RUN_HERE = {
    "gbp run -- gbp doctor": "",
    "gbp doctor PID": "",
    "gbp run -- openssl s_server": "-accept 127.0.0.1:0 -rev",
    "gbp speed": "--seconds 0.01 --threads 1 --jobs 1",
    "gbp stats --live": "--count 1 --interval 0.1 {server}",
}

# Those that a test runs on another folder: the test, and its words.
RUN_ELSEWHERE = {
    "sudo cmake --install build/demo": ("tests/adoption/test_install.py", 'CMAKE, "--install"'),
}


def readme_commands():
    for code, _ in blocks(README, "sh"):
        for line in code.replace("\\\n", " ").splitlines():
            for command in re.sub(r"(^|\s)#.*", "", line).split("&&"):
                if words := command.split():
                    yield " ".join(words)


def begins(line, command):
    return f"{line} ".startswith(f"{command} ")


def lines_that_ci_runs(script=".ci/run"):
    for line in map(str.strip, (ROOT / script).read_text().splitlines()):
        yield line
        if called := re.match(r"scripts/\w+( |$)", line):
            yield from lines_that_ci_runs(called[0].strip())


def additions_to(command):
    """None unless it is one that is run here, as plain words."""
    if re.search(r"[|;<>$`]", command):
        return None
    return next((more for start, more in RUN_HERE.items() if begins(command, start)), None)


def is_accounted_for(command):
    if command in RUN_ELSEWHERE:
        test, words = RUN_ELSEWHERE[command]
        return words in (ROOT / test).read_text()
    by_ci = any(begins(line, command) for line in lines_that_ci_runs())
    return by_ci or additions_to(command) is not None


class CommandsTest(TlsTest):
    def test_each_command_is_run_here_or_by_ci(self):
        commands = list(readme_commands())
        self.assertIn("scripts/demo", commands)
        self.assertEqual([command for command in commands if not is_accounted_for(command)], [])
        for unknown in ("scripts/dem", "cmake --preset none", "gbp frob", "gbp speed | head"):
            self.assertFalse(is_accounted_for(unknown), unknown)

    def test_the_gbp_commands_work_in_their_order(self):
        self.env["PATH"] = os.path.dirname(GBP) + os.pathsep + self.env["PATH"]
        self.openssl(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost "
            "-keyout key.pem -out cert.pem"
        )
        server = None
        with contextlib.ExitStack() as running:
            for command in readme_commands():
                if (more := additions_to(command)) is None:
                    continue
                with self.subTest(command):
                    words = shlex.split(f"{command} {more.format(server=server)}")
                    if "s_server" in words:
                        server = self.serve(running, command)
                    elif "PID" in words:
                        report = self.run_command(*words[:-1], str(server)).stdout
                        self.assertIn("is loaded in openssl", report)
                    elif "doctor" in words:
                        self.assert_only_the_host_is_a_problem(words)
                    else:
                        self.assertTrue(self.run_command(*words).stdout.strip())

    def assert_only_the_host_is_a_problem(self, words):
        report = self.run_command(*words, succeeds=False).stdout
        self.assertRegex(report, r"(?s)PROBLEM +back end: host.*ok +handshake.*\b1 problem found")

    def serve(self, running, command):
        """Returns the server's id, once the provider has counted a handshake."""
        words = shlex.split(f"{command} {additions_to(command)}")
        server = running.enter_context(self.background(*words))
        self.address = next(line for line in server.stdout if "ACCEPT" in line).split()[1]
        with self.client([OPENSSL], ""):
            self.assertTrue(self.used(server.pid))
        return server.pid


class CxxTest(TlsTest):
    def compile(self, source, *options, compiler=None):
        folders = [ROOT / "include", *ROOT.glob("*/*/include")]
        boost = filter(None, os.environ.get("GBP_TEST_BOOST", "").split(";"))
        includes = [*(f"-I{path}" for path in folders), *(f"-idirafter{path}" for path in boost)]
        compiler = compiler or os.environ.get("CXX", "c++")
        self.run_command(compiler, "-std=c++20", "-pthread", *includes, ROOT / source, *options)

    def test_the_readmes_example_runs_on_the_host(self):
        self.compile("examples/calls.cpp", "-o", "calls")
        self.assertIn("All four calls agree", self.run_command(self.folder / "calls").stdout)

    def test_the_other_excerpts_compile(self):
        self.compile("tests/commands/excerpts.cpp", "-fsyntax-only")

    @unittest.skipUnless(shutil.which("clang++-14"), "no clang++-14")
    def test_clang_14_compiles_the_library(self):
        for source in "examples/calls.cpp", "examples/jws_service.cpp", "examples/run_length.cpp":
            self.compile(source, "-fsyntax-only", compiler="clang++-14")


if __name__ == "__main__":
    main()
