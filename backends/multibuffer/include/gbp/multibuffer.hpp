// The back end for CPUs with AVX-512 IFMA. Link with gbp::multibuffer.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "gbp/concepts.hpp"
#include "gbp/detail/cpu/cpu_threads.hpp"
#include "gbp/detail/multibuffer_kernels.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp {

struct MultibufferOptions {
  // Zero means one for each core.
  unsigned threads = 0;
};

// Runs X25519, Ed25519, P-256, P-384 and RSA through Intel's crypto_mb, eight items at a time, and
// declines the rest: put it before another back end in an AnyBackend. Its threads start with the
// first channel. A process that has one core gets none, and the dispatcher's worker computes.
class Multibuffer {
 public:
  static constexpr std::string_view name = "multibuffer";

  template <class K>
  static constexpr bool runs = detail::multibuffer::Kernels::has<K>;

  explicit Multibuffer(const MultibufferOptions& options = {}) noexcept : options_{options} {}

  // Whether this CPU has the instructions. If not, every kernel is `no_device`.
  [[nodiscard]] static bool is_available() noexcept { return detail::multibuffer::cpu_can_run(); }

  // Why there is no device, or nothing.
  [[nodiscard]] static std::string_view last_error() noexcept {
    return is_available() ? "" : "this CPU lacks AVX-512 IFMA";
  }

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open([[maybe_unused]] const ChannelOptions& wanted) {
    using namespace detail;
    if constexpr (runs<K>) {
      if (!is_available()) return Status::no_device;
      auto batch = CpuBatch::run_by<K>(&multibuffer::run<K>, multibuffer::width, wanted.capacity);
      if (usable_cores() == 1) return {std::make_unique<InlineChannel>(std::move(batch))};
      return {std::make_unique<CpuChannel>(
          threads_.get(options_.threads, "gbp-multibuffer", stack_bytes), std::move(batch),
          wanted.priority)};
    } else {
      return Status::unsupported;
    }
  }

 private:
  // There is a thread for each core, and a program that locks its memory has all their stacks
  // resident, so they are kept small.
  static constexpr std::size_t stack_bytes = std::size_t{512} << 10;

  MultibufferOptions options_;
  detail::PerProcess<detail::CpuThreads> threads_;
};

}  // namespace gbp
