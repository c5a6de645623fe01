// The subcommands. Each returns the exit status, or throws a std::exception that main() prints.
#pragma once

#include <string>
#include <vector>

namespace gbp::cli {

// Does not return unless it fails.
int run(const std::vector<std::string>& command);

// With no pids, every process that this user may inspect.
int stats(const std::vector<int>& pids);

struct SpeedOptions {
  std::string backend;  // empty for $GBP_BACKEND, or else the best one present
  double seconds = 1;
  unsigned threads = 0;  // zero for one on each core
  unsigned jobs = 1024;
};
int speed(const SpeedOptions& options);

}  // namespace gbp::cli
