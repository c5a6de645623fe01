"""gbp as part of another project, which FetchContent clones from a local repository."""

import json
import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from harness import CommandTest, main
from installation import CMAKE

SOURCE = Path(__file__).resolve().parents[2]
PARENT = """cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES CXX)
include(FetchContent)
find_package(Threads REQUIRED)
find_package(Boost CONFIG REQUIRED)
if(WITH_GBP)
  set(gbp_url "file://${CMAKE_SOURCE_DIR}/../origin")
  FetchContent_Declare(gbp GIT_REPOSITORY ${gbp_url} GIT_TAG main)
  FetchContent_MakeAvailable(gbp)
  add_executable(user "${gbp_SOURCE_DIR}/examples/collatz.cpp")
  target_link_libraries(user PRIVATE gbp::gbp)
endif()
if(GBP_CUDA)
  enable_language(CUDA)
  add_library(kernel OBJECT "${gbp_SOURCE_DIR}/examples/collatz.cu")
  target_link_libraries(kernel PRIVATE gbp::cuda)
endif()
add_executable(bystander bystander.cpp)
install(FILES bystander.cpp TYPE DATA)
"""


class SubprojectTest(CommandTest):
    def setUp(self):
        super().setUp()
        # A repository of the tree as it is now, which need not be committed, nor have a history.
        self.run_command("git", "init", "--bare", "--initial-branch=main", "origin")
        git = ("git", f"--git-dir={self.folder / 'origin'}", f"--work-tree={SOURCE}")
        wanted = (
            "CMakeLists.txt",
            "LICENSE",
            "README.md",
            "CHANGELOG.md",
            "backends",
            "cmake",
            "docs",
            "examples",
        )
        self.run_command(*git, "add", *wanted, "include")
        identity = ("-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
        self.run_command(*git, *identity, "commit", "--no-verify", "--message=gbp")

        (self.folder / "parent").mkdir()
        (self.folder / "parent/CMakeLists.txt").write_text(PARENT)
        (self.folder / "parent/bystander.cpp").write_text("int main() {}\n")

    def configure(self, *options):
        """Returns the cache's entries, and the bystander's compile command."""
        options += ("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",)
        self.run_command(CMAKE, "-S", "parent", "-B", "out", *options)
        cache = re.findall(r"^(\w[^:]*):\w+=(.*)", self.read("out/CMakeCache.txt").decode(), re.M)
        commands = json.loads(self.read("out/compile_commands.json"))
        return set(cache), [one for one in commands if one["file"].endswith("bystander.cpp")]

    def installed(self):
        self.run_command(CMAKE, "--install", "out", "--prefix", "prefix")
        prefix = self.folder / "prefix"
        return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}

    def test_it_works_and_leaves_the_parent_as_it_was(self):
        cache_before, command_before = self.configure()
        cache, command = self.configure("-DWITH_GBP=ON")
        self.assertEqual(command, command_before)
        expected = "(?i)gbp|^FETCHCONTENT_|^GIT_EXECUTABLE|^CMAKE_NUMBER_OF_MAKEFILES"
        self.assertEqual(
            [one for one in cache - cache_before if not re.search(expected, one[0])], []
        )
        chosen = {name: value for name, value in cache if name.startswith("GBP_")}
        self.assertEqual(set(chosen.values()), {"OFF"}, "whatever compilers this machine has")

        self.run_command(CMAKE, "--build", "out")
        self.assertIn("77031 takes 350 steps", self.run_command("out/user").stdout)
        self.assertEqual(self.installed(), {"share/bystander.cpp"})

    def test_the_parent_can_have_it_installed(self):
        self.configure("-DWITH_GBP=ON", "-DGBP_INSTALL=ON")
        files = self.installed()
        self.assertLessEqual({"include/gbp/host.hpp", "share/doc/gbp/LICENSE"}, files)
        self.assertIn("gbp-config.cmake", {Path(name).name for name in files})

    @unittest.skipUnless(os.environ.get("CUDACXX"), "built without CUDA")
    def test_the_parents_kernels_keep_their_own_architectures(self):
        self.configure("-DWITH_GBP=ON", "-DGBP_CUDA=ON")
        commands = json.loads(self.read("out/compile_commands.json"))
        flags = {Path(one["file"]).name: one["command"] for one in commands}
        self.assertIn("code=sm_89", flags["x25519.cu"])
        self.assertNotIn("code=sm_89", flags["collatz.cu"])


if __name__ == "__main__":
    if not shutil.which("git"):
        print("skipped: no git")
        sys.exit(77)
    main()
