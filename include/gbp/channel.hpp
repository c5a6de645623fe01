// What a back end hands to a dispatcher: room for one batch, and the means to run it.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "gbp/base/kernel.hpp"
#include "gbp/base/status.hpp"

namespace gbp {

// How much a batch holds, or may hold.
struct Extent {
  std::uint32_t items = 0;
  std::uint32_t input_bytes = 0;
  std::uint32_t output_bytes = 0;
};

// Host memory, zero at first, that the back end reads and writes between launch and completion.
struct Staging {
  void* in = nullptr;
  void* out = nullptr;
  Status* status = nullptr;
  std::uint8_t* input_arena = nullptr;
  std::uint8_t* output_arena = nullptr;
};

enum class Priority : std::uint8_t {
  foreground,
  background,  // nobody is waiting for most of this work, so other work goes first
  confined,    // for slow work, which also keeps to its own workers and to part of the device
};

struct ChannelOptions {
  Extent capacity;
  Priority priority = Priority::foreground;
  bool is_for_long_requests = false;  // a batch may then take seconds
};

// Runs one batch of one kernel at a time. One thread at a time calls it. Its user wipes the
// staging; the channel wipes all else that a batch touched. The destructor waits for a running
// batch.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  [[nodiscard]] virtual Staging staging() const noexcept = 0;

  // Starts on what is in staging, without waiting. Requires at least one item.
  virtual void launch(Extent extent, Shape shape) noexcept = 0;

  // `pending` while the batch runs. Then `ok`, with outputs and statuses in staging, or why the
  // whole batch failed. After either, the back end no longer touches the staging.
  [[nodiscard]] virtual Status poll() noexcept = 0;

  // The rest is for gbp's own back ends, and the defaults suit any other.

  // True if destroying it now would wait for another channel's long batch.
  [[nodiscard]] virtual bool is_slow_to_close() const noexcept { return false; }

  // A number that changes whenever the back end finishes work, of this channel or another. A batch
  // that is late while it changes is only waiting its turn, so the back end is not at fault.
  [[nodiscard]] virtual std::uint64_t gbp_progress() const noexcept { return 0; }

  // The CPU time that computing the latest batch took, if the back end computes on a CPU.
  [[nodiscard]] virtual std::chrono::nanoseconds gbp_cpu_time() const noexcept { return {}; }

  // True if the device's owner, such as gbpd, has already run the self-test on it.
  [[nodiscard]] virtual bool is_tested() const noexcept { return false; }

  // The items in flight on its device. A batch takes the idle channel that has the fewest.
  [[nodiscard]] virtual std::uint64_t load() const noexcept { return 0; }

  // Reports that a batch here has failed, come out wrong, or missed its deadline.
  virtual void blame() noexcept {}

  // False asks for the channel to be replaced. It may then be destroyed while a late batch runs:
  // it must not wait for that batch, and must itself wipe the staging afterwards.
  [[nodiscard]] virtual bool is_usable() const noexcept { return true; }

  // Whether the back end is another process, which can go away and start again. That is then the
  // only reason for which an idle channel becomes unusable.
  [[nodiscard]] virtual bool gbp_can_restart() const noexcept { return false; }

  // Keeps `resource`, such as a share of a memory budget, until the channel has been destroyed.
  void gbp_attach(std::shared_ptr<void> resource) noexcept { gbp_attached_ = std::move(resource); }

 private:
  std::shared_ptr<void> gbp_attached_;
};

}  // namespace gbp
