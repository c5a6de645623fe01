#pragma once

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

// Whether the process could open `wanted` more descriptors, for up to 256. It opens none to find
// out. The kernel hands out the lowest free number, so it counts the free ones among the highest.
inline bool has_spare_descriptors(std::ptrdiff_t wanted) noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > INT_MAX) return true;
  std::array<pollfd, 256> room{};
  const auto highest = std::span{room}.first(std::min<std::size_t>(room.size(), limit.rlim_cur));
  auto number = static_cast<int>(limit.rlim_cur);
  for (pollfd& one : highest) one.fd = --number;
  return ::poll(highest.data(), highest.size(), 0) < 0 ||
         std::ranges::count(highest, POLLNVAL, &pollfd::revents) >= wanted;
}

// The state of one card in one process, which all its channels share: whether it has started, the
// kernels' read-only tables, the lanes in use, and the last error.
template <Runtime R>
class GpuDevice {
 public:
  GpuDevice(R& vendor, int index, bool fp64) noexcept
      : runtime{vendor}, index_{index}, fp64_{fp64} {}
  GpuDevice(const GpuDevice&) = delete;
  GpuDevice& operator=(const GpuDevice&) = delete;
  ~GpuDevice() {
    if (tables_.empty() || !select()) return;
    for (const auto& [on_host, on_device] : tables_) runtime.release(on_device);
  }

  R& runtime;
  std::atomic<unsigned> long_batches{0};  // batches of long requests in flight

  // The lanes that the batches in flight take. Each priority is counted apart, so that neither slow
  // work nor a refill pushes requests out of the latency shape.
  std::atomic<std::uint64_t>& busy_lanes(Priority priority) noexcept {
    return busy_lanes_[static_cast<std::size_t>(priority)];
  }

  // Opens the card if it is not open, and selects it for this thread.
  bool start(Status& why) {
    const std::lock_guard lock{mutex_};
    if (!started_) {
      started_ = can_spare_descriptors(why) && check(runtime.start(index_, info_), why);
      info_.fp64 = info_.fp64 && fp64_;
    }
    return started_ && check(select(), why);
  }

  Outcome select() noexcept { return runtime.select(index_); }

  // Requires a successful start().
  [[nodiscard]] const DeviceInfo& info() const noexcept { return info_; }

  // Returns true if the call succeeded. Otherwise keeps its message and stores its status in `why`.
  bool check(Outcome outcome, Status& why) noexcept {
    if (outcome) return true;
    last_error_ = outcome.message;
    why = outcome.status;
    return false;
  }
  [[nodiscard]] const char* last_error() const noexcept { return last_error_; }

  // Finds the kernel's table on the card, or puts it there through `stream` and waits.
  template <class K>
  bool table(const void*& on_device, Stream stream, Status& why) {
    if constexpr (HasTable<K>) {
      const void* on_host = host_table<K>();
      const std::lock_guard lock{mutex_};
      if (!tables_.contains(on_host)) {
        constexpr std::size_t size = sizeof(typename K::Table);
        void* copy = nullptr;
        if (!check(runtime.allocate(size, copy), why)) return false;
        if (!check(runtime.upload(copy, on_host, size, stream), why) ||
            !check(runtime.synchronize(stream), why)) {
          static_cast<void>(runtime.synchronize(stream));
          runtime.release(copy);
          return false;
        }
        tables_.emplace(on_host, copy);
      }
      on_device = tables_.at(on_host);
    }
    return true;
  }

  struct Plan {
    Shape shape;
    std::uint64_t lanes;  // in its widest stage
  };

  // Chooses the shape of a batch, if `shape` is automatic. The latency shape spends more lanes on
  // an item, which costs nothing while the card has idle lanes, so it is taken only then.
  template <class K>
  [[nodiscard]] Plan plan(Shape shape, std::uint32_t items, Priority priority) noexcept {
    const auto plan_for = [&](Shape chosen) {
      int widest = 1;
      for_each_stage<K>(chosen, info_.fp64, [&](auto stage, bool) {
        widest = std::max(widest, lanes_for_item(stage, info_.wave));
      });
      return Plan{chosen, std::uint64_t{items} * static_cast<unsigned>(widest)};
    };
    if (shape != Shape::automatic) return plan_for(shape);
    const Plan wide = plan_for(Shape::latency);
    const std::uint64_t room = std::uint64_t{info_.multiprocessors} * spare_lanes;
    return busy_lanes(priority).load(std::memory_order_relaxed) + wide.lanes <= room
               ? wide
               : plan_for(Shape::throughput);
  }

 private:
  // A driver opens about 40 descriptors as it starts. If it runs out, its runtime never tries
  // again, so we check first.
  bool can_spare_descriptors(Status& why) noexcept {
    return has_spare_descriptors(48) ||
           check({Status::no_resources, "too few file descriptors are spare for the driver"}, why);
  }

  // The lanes of each multiprocessor that may go to the latency shape. This is two waves for each
  // scheduler, up to which X25519 is faster in that shape than in the throughput shape.
  static constexpr unsigned spare_lanes = 256;

  const int index_;
  const bool fp64_;
  std::array<std::atomic<std::uint64_t>, 3> busy_lanes_{};
  std::mutex mutex_;
  bool started_ = false;
  DeviceInfo info_;
  std::map<const void*, void*> tables_;  // from a table's host address to its copy on the card
  std::atomic<const char*> last_error_{""};
};

}  // namespace gbp::detail
