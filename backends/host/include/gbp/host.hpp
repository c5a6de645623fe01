#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include "gbp/concepts.hpp"
#include "gbp/detail/cpu/cpu_threads.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp {

struct HostOptions {
  // Zero means a thread for each core. Confined work and long requests each get as many again, when
  // the first of them comes.
  unsigned threads = 0;
  // The rest is for testing lane groups: a correct kernel gives the same bytes with any values.
  bool wide_wave = false;  // `whole_wave` is 64 lanes, not 32
  bool lanes_backwards = false;
  bool fp64 = true;  // runs a kernel's FP64 form, if it has one
};

// Runs any kernel on CPU threads, which start with the first channel. It runs the GPU's source as
// it is, so it is for tests and for machines without a card, not for speed.
class Host {
 public:
  static constexpr std::string_view name = "host";

  explicit Host(const HostOptions& options = {}) noexcept : options_{options} {}

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    const detail::LaneEmulation lanes{options_.wide_wave, options_.lanes_backwards, options_.fp64};
    const std::size_t pool = wanted.priority == Priority::confined ? 1 : 0;
    auto& threads = threads_[wanted.is_for_long_requests ? 2 : pool];
    return {std::make_unique<detail::CpuChannel>(
        threads.get(options_.threads, "gbp-host", detail::Thread::usual_stack, lanes),
        detail::CpuBatch::of<K>(wanted.capacity), wanted.priority)};
  }

 private:
  HostOptions options_;
  std::array<detail::PerProcess<detail::CpuThreads>, 3> threads_;  // ordinary, confined, long
};

}  // namespace gbp
