#include "process/last_thread_watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "process/program.hpp"

namespace gbp::provider {
namespace {

using detail::Clock;

// A driver's thread that sets no name inherits that of the worker which started it.
bool is_gbps_or_a_drivers(std::string_view name) noexcept {
  constexpr std::array<std::string_view, 4> known{"gbp-worker", "gbp-host", "gbp-multibuffer",
                                                  "cuda-EvtHandlr"};
  const bool is_numbered = name.size() == 15 && name.starts_with("cuda") &&
                           name.find_first_not_of("0123456789abcdef", 4) == std::string_view::npos;
  return is_numbered || std::ranges::count(known, name) != 0;
}

// This link disappears when the main thread ends, as proc(5) says. Reading it takes no descriptor.
bool main_thread_has_ended() noexcept {
  char first = 0;
  return ::readlink("/proc/self/exe", &first, 1) < 0 && errno == ENOENT;
}

// Counts gbp's and the driver's threads by their names. Returns zero if /proc cannot be read.
unsigned count_by_name() noexcept try {
  const std::filesystem::path main_thread = std::filesystem::read_symlink("/proc/self");
  unsigned count = 0;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::getline(std::ifstream{thread.path() / "comm"}, name);
    if (thread.path().filename() != main_thread && is_gbps_or_a_drivers(name)) ++count;
  }
  return count;
} catch (const std::exception&) {
  return 0;
}

class Watch final : public detail::Task {
 public:
  Clock::time_point step(unsigned /*worker*/) noexcept override {
    const Clock::time_point now = Clock::now();
    if (now < next_check_) return next_check_;
    if (only_our_threads_are_left()) {
      sigset_t none;
      ::sigemptyset(&none);
      // Unblock signals, because the program's exit handlers may be slow.
      ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
      std::exit(0);  // NOLINT(concurrency-mt-unsafe): no thread of the program's is left
    }
    return next_check_ = now + std::chrono::seconds{1};
  }

 private:
  // Whether `count` covers every thread. It is read twice, in case a thread starts or ends
  // meanwhile.
  [[nodiscard]] bool are_all_of(unsigned (*count)() noexcept) const noexcept {
    const unsigned ours = count();
    return __atomic_load_n(all_threads_, __ATOMIC_SEQ_CST) == ours && count() == ours;
  }

  // A driver's threads are known only by their names in /proc. No driver starts without /proc.
  [[nodiscard]] bool only_our_threads_are_left() const noexcept {
    return all_threads_ != nullptr && (are_all_of(&detail::Thread::running) ||
                                       (main_thread_has_ended() && are_all_of(&count_by_name)));
  }

  // The C library's count of threads, by which it knows the last one. It exports this for
  // debuggers.
  const unsigned* const all_threads_ = static_cast<const unsigned*>(find_symbol("__nptl_nthreads"));
  Clock::time_point next_check_ = Clock::now() + std::chrono::seconds{1};
};

}  // namespace

// The watch runs on the deadline thread, which never enters a driver and so cannot be stuck in one.
LastThreadWatch::LastThreadWatch()
    : pool_{detail::WorkerPool::shared(detail::WorkerPool::PoolKind::deadlines)},
      task_{std::make_shared<Watch>()} {
  pool_->attach(task_);
  pool_->wake(0);
}

LastThreadWatch::~LastThreadWatch() { pool_->detach(*task_); }

}  // namespace gbp::provider
