// The subcommands. Each returns the exit status, or throws a std::exception that main() prints.
#pragma once

#include <string>
#include <vector>

namespace gbp::cli {

// Requires a command. Returns only if it fails, with the status that env(1) would give.
int run(const std::vector<std::string>& command);

// The first checks this environment, and the second a running server.
int doctor();
int doctor(int pid);

struct StatsOptions {
  std::vector<int> pids;  // none for every process that this user may inspect
  std::string socket;     // of a gbpd that must answer; empty to try $GBP_SOCKET or the default
  bool table = false;
  bool live = false;  // a table of rates, again and again
  double interval = 1;
  unsigned count = 0;  // of live tables; zero for no end
};
int stats(const StatsOptions& options);

struct SpeedOptions {
  std::string backend;  // empty for $GBP_BACKEND, or else the best one present
  double seconds = 1;
  unsigned threads = 0;  // zero for one on each core
  unsigned jobs = 1024;
  bool json = false;
};
int speed(const SpeedOptions& options);

}  // namespace gbp::cli
