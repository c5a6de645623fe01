// Runs the programs that a row needs beside it.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "gbp/daemon.hpp"
#include "harness.hpp"

namespace gbp::bench {

// One of gbp's programs, which are built into the same folder as this one.
inline std::string program_beside_this(const char* name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

class ChildProcess {
 public:
  explicit ChildProcess(std::vector<std::string> words) {
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    pid_ = ::fork();
    verify(pid_ >= 0, "cannot fork");
    if (pid_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);  // the results may be going to standard output
    ::execvp(arguments[0], arguments.data());
    std::_Exit(127);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
    if (pid_ > 0 && ::kill(pid_, SIGTERM) == 0) ::waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] bool has_ended() {
    if (pid_ > 0 && ::waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = -1;
    return pid_ < 0;
  }

  // Waits for its end.
  [[nodiscard]] bool succeeds() {
    int status = -1;
    ::waitpid(std::exchange(pid_, -1), &status, 0);
    return status == 0;
  }

 private:
  pid_t pid_ = -1;
};

class TemporaryFolder {
 public:
  TemporaryFolder() { verify(::mkdtemp(path_.data()) != nullptr, "cannot make a folder"); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string operator/(const char* name) const { return path_ + "/" + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "gbp-bench-XXXXXX";
};

// A gbpd that is listening. If it could not start, its clients will find no device.
class RunningDaemon {
 public:
  explicit RunningDaemon(const std::string& backend, std::vector<std::string> options = {})
      : process_{command(backend, std::move(options))} {
    while (!Daemon{{socket()}}.connect() && !process_.has_ended()) {
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
  }

  [[nodiscard]] std::string socket() const { return folder_ / "gbpd.sock"; }

 private:
  [[nodiscard]] std::vector<std::string> command(const std::string& backend,
                                                 std::vector<std::string> words) const {
    words.insert(words.begin(),
                 {program_beside_this("gbpd"), "--socket", socket(), "--backend", backend});
    return words;
  }

  TemporaryFolder folder_;
  ChildProcess process_;
};

}  // namespace gbp::bench
