#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "gbp/base/ct.hpp"
#include "gbp/channel.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/batch/streaming.hpp"
#include "gbp/detail/os/prefetch.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail {

// A Channel, with the means to fill its staging with records, to read the outputs, and to wipe both
// after each batch. `Input` and `Output` must be the records of the kernel that it was opened for.
class StagedChannel {
 public:
  StagedChannel(std::unique_ptr<Channel> channel, RecordSizes sizes, Extent capacity) noexcept
      : channel_{std::move(channel)},
        staging_{channel_->staging()},
        sizes_{sizes},
        capacity_{capacity} {}
  StagedChannel(const StagedChannel&) = delete;
  StagedChannel& operator=(const StagedChannel&) = delete;
  ~StagedChannel() { wipe_streamed_input(); }

  [[nodiscard]] BatchPacker packer() const noexcept { return {staging_, capacity_}; }

  // Adds the item that pack(record) fills in. See BatchPacker::add_item.
  template <class Input, class Pack>
  Status add_item(BatchPacker& packer, Pack pack) const {
    auto* const records = static_cast<Input*>(staging_.in);
    const std::size_t position = packer.used().items;
    if (const std::size_t soon = position + prefetch_distance<Input>; soon < capacity_.items) {
      prefetch_for_writing(records[soon]);
    }
    const Status added = packer.add_item([&] { return pack(records[position]); });
    if (added != Status::ok && position < capacity_.items) ct::wipe(records[position]);
    return added;
  }

  // The same, with stores that bypass the cache, while `upcoming` is prefetched. It is not inlined,
  // so that its record takes no room on the small stack of one of OpenSSL's jobs. The caller wipes
  // the stack.
  template <Streamable Input, class Pack>
  [[gnu::noinline]] Status stream_item(BatchPacker& packer, Pack pack,
                                       std::span<const std::byte> upcoming) const {
    Input record{};
    const std::size_t position = packer.used().items;
    const Status added = packer.add_item([&] { return pack(record); });
    if (added == Status::ok)
      stream_copy(static_cast<Input*>(staging_.in)[position], record, upcoming);
    return added;
  }

  // A batch of no items is finished at once.
  void launch(Extent extent, Shape shape) noexcept {
    launched_ = extent;
    if (extent.items != 0) channel_->launch(extent, shape);
  }
  [[nodiscard]] Status poll() noexcept {
    return launched_.items == 0 ? Status::ok : channel_->poll();
  }

  [[nodiscard]] bool is_tested() const noexcept { return channel_->is_tested(); }
  [[nodiscard]] bool is_usable() const noexcept { return channel_->is_usable(); }
  [[nodiscard]] bool can_restart() const noexcept { return channel_->gbp_can_restart(); }
  [[nodiscard]] bool is_slow_to_close() const noexcept { return channel_->is_slow_to_close(); }
  [[nodiscard]] std::uint64_t load() const noexcept { return channel_->load(); }
  [[nodiscard]] std::uint64_t progress() const noexcept { return channel_->gbp_progress(); }
  [[nodiscard]] std::chrono::nanoseconds cpu_time() const noexcept {
    return launched_.items == 0 ? std::chrono::nanoseconds{} : channel_->gbp_cpu_time();
  }
  void blame() noexcept { channel_->blame(); }

  [[nodiscard]] std::size_t items() const noexcept { return launched_.items; }
  template <class Output>
  [[nodiscard]] std::span<Output> outs() const noexcept {
    return {static_cast<Output*>(staging_.out), launched_.items};
  }
  // An item that the kernel never reached is the device's failure.
  [[nodiscard]] Status status(std::size_t i) const noexcept {
    return staging_.status[i] == Status::pending ? Status::device_error : staging_.status[i];
  }
  [[nodiscard]] Unpacker unpacker() const noexcept {
    return Unpacker{{staging_.output_arena, launched_.output_bytes}};
  }

  // Moves together the outputs of those of the last `count` items that succeeded, and returns them.
  [[nodiscard]] std::span<std::byte> good_of_last(std::size_t count) const noexcept {
    const auto out = [&](std::size_t i) {
      return static_cast<std::byte*>(staging_.out) + i * sizes_.out;
    };
    const std::size_t first = launched_.items - count;
    std::size_t end = first;
    for (std::size_t i = first; i < launched_.items; ++i) {
      if (status(i) != Status::ok) continue;
      if (end != i) std::memcpy(out(end), out(i), sizes_.out);
      ++end;
    }
    return {out(first), out(end)};
  }

  // Leaves the staging all zeros.
  void wipe() noexcept { wipe_beyond(0, 0); }
  // Leaves the public parts of records. After a bulk batch of long inputs, which have bypassed the
  // cache, it also leaves the input arena to wipe_streamed_input().
  void wipe_secrets(bool is_bulk) noexcept {
    if (is_bulk && launched_.input_bytes >= launched_.items * shortest_streamed) {
      streamed_input_ = std::max(streamed_input_, std::exchange(launched_.input_bytes, 0));
    }
    wipe_beyond(sizes_.public_in, sizes_.public_out);
  }
  // Wipes that arena, as far as a batch launched since has not overwritten it.
  void wipe_streamed_input() noexcept {
    const std::uint32_t end = std::exchange(streamed_input_, 0);
    if (end <= launched_.input_bytes) return;
    stream_bytes(std::span{staging_.input_arena, end}.subspan(launched_.input_bytes), nullptr);
    end_streaming();
  }

 private:
  void wipe_beyond(std::size_t public_in, std::size_t public_out) noexcept {
    wipe_records(staging_.in, sizes_.in, public_in);
    wipe_records(staging_.out, sizes_.out, public_out);
    ct::wipe(staging_.status, launched_.items * sizeof(Status));
    ct::wipe(staging_.input_arena, launched_.input_bytes);
    ct::wipe(staging_.output_arena, launched_.output_bytes);
    launched_ = {};
  }

  void wipe_records(void* records, std::size_t size, std::size_t kept) const noexcept {
    if (kept == 0) {
      ct::wipe(records, launched_.items * size);
      return;
    }
    for (std::size_t i = 0; i < launched_.items; ++i) {
      ct::wipe(static_cast<std::byte*>(records) + i * size + kept, size - kept);
    }
  }

  std::unique_ptr<Channel> channel_;
  Staging staging_;
  RecordSizes sizes_;
  Extent capacity_;
  Extent launched_;
  std::uint32_t streamed_input_ = 0;  // bytes that wipe_secrets() has left
};

}  // namespace gbp::detail
