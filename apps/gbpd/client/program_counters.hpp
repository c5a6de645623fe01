#pragma once

#include <sys/types.h>

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::daemon {

// The counters that clients hand to the daemon, added up by the name of their program. A process's
// counts stay after it has gone, so a series goes on through a server's reload. Any thread may use
// it.
class ProgramCounters {
 public:
  // Counts what a process adds to its page from now until the result is destroyed, which must be
  // before this object is. Null if the file is not a page of counters.
  [[nodiscard]] std::shared_ptr<void> follow(pid_t pid, detail::Descriptor page);

  // In Prometheus's text format.
  [[nodiscard]] std::string metrics() const;

 private:
  // By the metric's name and the series' labels.
  using Counts = std::map<std::pair<std::string, std::string>, std::uint64_t>;

  struct Process {
    std::string program;
    detail::Descriptor page;
    Counts counted;  // what the totals have of it so far, with what came before its session
  };

  static Counts read(const Process& process);
  void collect(Process& process) const;

  mutable std::mutex mutex_;  // guards the rest
  mutable std::list<Process> processes_;
  mutable Counts totals_;
  std::set<std::string> programs_;
};

}  // namespace gbp::daemon
