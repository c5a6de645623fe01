#pragma once

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <fstream>
#include <stop_token>
#include <thread>

#include "harness.hpp"

#ifdef GBP_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace gbp::bench {

// How many bytes the process has taken since this was made. It looks every 10 ms, as not every
// kernel lets a process reset its own high-water mark.
class MemoryWatch {
 public:
  explicit MemoryWatch(bool has_card) : free_on_card_{has_card ? free_on_card() : 0} {
    static_cast<void>(::malloc_trim(0));  // or what earlier rows freed would be taken unseen
    highest_ = start_ = resident();
    verify(start_ > 0, "cannot read /proc/self/statm");
    watcher_ = std::jthread{[this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        highest_ = std::max(highest_.load(), resident());
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
      }
    }};
  }

  [[nodiscard]] double peak() const { return std::max(highest_.load(), resident()) - start_; }
  // At present, and by any process.
  [[nodiscard]] double on_card() const { return std::max(free_on_card_ - free_on_card(), 0.0); }

 private:
  static double resident() {
    double mapped = 0;
    double pages = 0;
    std::ifstream{"/proc/self/statm"} >> mapped >> pages;
    return pages * static_cast<double>(::sysconf(_SC_PAGESIZE));
  }

  static double free_on_card() {
#ifdef GBP_WITH_CUDA
    std::size_t left = 0;
    std::size_t total = 0;
    verify(cudaMemGetInfo(&left, &total) == cudaSuccess, "cannot read the card's free memory");
    return static_cast<double>(left);
#else
    return 0;
#endif
  }

  const double free_on_card_;
  double start_ = 0;
  std::atomic<double> highest_{0};  // only the watcher writes it, once that has started
  std::jthread watcher_;
};

}  // namespace gbp::bench
