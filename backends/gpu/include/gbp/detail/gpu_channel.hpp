#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "gbp/channel.hpp"
#include "gbp/detail/batch/layout.hpp"
#include "gbp/detail/completion_word.hpp"
#include "gbp/detail/gpu_device.hpp"
#include "gbp/detail/pinned_pages.hpp"

namespace gbp::detail {

// All that a GpuChannel knows of its kernel. With this the channel is compiled once for each
// runtime, and not once for each kernel.
template <Runtime R>
struct GpuKernel {
  using Device = GpuDevice<R>;

  RecordSizes sizes;
  bool wipes_scratch = false;
  bool rereads_input = false;
  bool (Device::*table)(const void*& on_device, Stream, Status& why) = nullptr;
  typename Device::Plan (Device::*plan)(Shape, std::uint32_t items, Priority) noexcept = nullptr;
  Outcome (*launch)(R&, const Batch&, Shape, const DeviceInfo&, Stream) = nullptr;
};

template <Runtime R, class K>
inline constexpr GpuKernel<R> gpu_kernel{
    RecordSizes::of<K>(),
    WipesScratch<K>,
    RereadsInput<K>,
    &GpuDevice<R>::template table<K>,
    &GpuDevice<R>::template plan<K>,
    [](R& runtime, const Batch& batch, Shape shape, const DeviceInfo& info, Stream stream) {
      // NOLINTNEXTLINE(readability-static-accessed-through-instance): a runtime may have state
      return runtime.template launch<K>(batch, shape, info, stream);
    }};

// A channel on one card. It has a stream, a block of pinned staging, and a block of the card's
// memory with the same layout.
//
// A large batch is copied to the card, run and copied back, while other channels' batches overlap
// it. A small batch runs in place: the kernel reads and writes the staging over the bus. That takes
// one call into the driver instead of five, and leaves at most the scratch to wipe on the card. A
// confined batch also runs in place, unless it has an output arena. Even in place, the input arena
// is copied to the card if it is large, or if the kernel would read it many times. The end of a
// small batch shows in a CompletionWord, and that of any other by a mark in the stream.
//
// Nothing is queued behind a confined kernel until it has ended. A copy or a wipe that waited for
// it would block a hardware queue which other streams share.
template <Runtime R>
class GpuChannel final : public Channel {
 public:
  // Throws std::bad_alloc. Call open() next, and nothing else if that fails.
  GpuChannel(GpuDevice<R>& device, const GpuKernel<R>& kernel, Extent capacity,
             std::size_t in_place_bytes)
      : device_{device},
        runtime_{device.runtime},
        kernel_{kernel},
        layout_{kernel.sizes, capacity},
        host_{device, layout_.staging_size() + cache_line},
        word_{host_.data() + layout_.staging_size()},
        in_place_bytes_{in_place_bytes} {}
  GpuChannel(const GpuChannel&) = delete;
  GpuChannel& operator=(const GpuChannel&) = delete;
  ~GpuChannel() override {
    set_busy_lanes(0);
    static_cast<void>(device_.select());
    if (stream_.queue != nullptr) static_cast<void>(runtime_.synchronize(stream_));
    if (dirty_ && wipe_all()) static_cast<void>(runtime_.synchronize(stream_));
    runtime_.destroy(stream_);
    if (card_ != nullptr) runtime_.release(card_);
  }

  Status open(const ChannelOptions& wanted) {
    priority_ = wanted.priority;
    is_for_long_requests_ = wanted.is_for_long_requests;
    const bool opened = check(runtime_.create(stream_, priority_)) && host_.pin(failure_) &&
                        check(runtime_.allocate(layout_.size(), card_)) && wipe_all() &&
                        (device_.*kernel_.table)(table_, stream_, failure_);
    return opened ? Status::ok : failure_;
  }

  [[nodiscard]] Staging staging() const noexcept override { return layout_.staging(host_.data()); }

  void launch(Extent extent, Shape shape) noexcept override {
    failure_ = Status::ok;
    is_marked_ = false;
    word_.forget();
    if (!check(device_.select()) || (dirty_ && !wipe_all())) return;

    used_ = layout_.used_by(extent);
    const bool is_confined = priority_ == Priority::confined;
    const bool small = used_.in.size + used_.input_arena.size + used_.out.size <= in_place_bytes_;
    in_place_ = extent.output_bytes == 0 && (small || is_confined);
    Batch batch = layout_.batch(card(0), extent.items, table_);
    if (in_place_) point_at_staging(batch);
    const auto plan = (device_.*kernel_.plan)(shape, extent.items, priority_);
    set_busy_lanes(plan.lanes);

    dirty_ = true;
    if (!upload({used_.in, used_.input_arena}) ||
        !check(kernel_.launch(runtime_, batch, plan.shape, device_.info(), stream_))) {
      return;
    }
    awaits_kernel_ = is_confined && mark();
    if (!is_confined) queue_download_and_wipe(true);
  }

  [[nodiscard]] Status poll() noexcept override {
    if (failure_ == Status::ok && advance()) return Status::pending;
    set_busy_lanes(0);
    if (failure_ == Status::ok) return Status::ok;

    // After a failure, part of the batch may still be queued, so wait for it and then wipe the
    // card. If that fails too, the next launch tries again.
    const Status first_failure = failure_;
    static_cast<void>(runtime_.synchronize(stream_));
    awaits_kernel_ = false;
    dirty_ = !wipe_all();
    return first_failure;
  }

  // A driver waits for all work on the card before it frees memory.
  [[nodiscard]] bool is_slow_to_close() const noexcept override {
    return device_.long_batches != 0;
  }

 private:
  using Regions = std::initializer_list<Layout::Region>;

  // A copy of its own keeps the bus idle for longer than it takes to copy this many bytes.
  static constexpr std::size_t widest_joined_gap = 64U << 10;

  bool check(Outcome outcome) noexcept { return device_.check(outcome, failure_); }

  // Looks at the batch, and queues whatever is due. False once it has ended, or a call has failed.
  bool advance() noexcept {
    if (word_.is_stored()) return false;
    if (!is_marked_ && !word_.is_late()) return true;
    if (!check(device_.select()) || (!is_marked_ && !mark())) return false;

    const Outcome reached = runtime_.reached(stream_);
    if (reached.status == Status::pending) return true;
    if (!check(reached) || !std::exchange(awaits_kernel_, false)) return false;
    queue_download_and_wipe(!in_place_);
    return !in_place_ && failure_ == Status::ok;
  }

  bool mark() noexcept { return is_marked_ = check(runtime_.mark(stream_)); }

  // Queues what shows the end of the batch: the store to the word if it can be, or else a mark.
  bool signal_end() noexcept {
    if (in_place_ &&
        runtime_.store(host_.mapped() + layout_.staging_size(), word_.await(), stream_))
      return true;
    word_.forget();
    return mark();
  }

  // Points the batch at the staging, and keeps in `used_` only what is still on the card.
  void point_at_staging(Batch& batch) noexcept {
    const Batch on_card = batch;
    batch = layout_.batch(host_.mapped(), batch.count, table_);
    batch.scratch = on_card.scratch;
    Layout::Regions kept;
    if (!kernel_.wipes_scratch) kept.scratch = used_.scratch;
    if (kernel_.rereads_input || used_.input_arena.size > in_place_bytes_) {
      batch.input_arena = on_card.input_arena;
      kept.input_arena = used_.input_arena;
    }
    used_ = kept;
  }

  // Queues what follows the kernel. The signal that poll() looks for comes before the wipe, so that
  // the results do not wait for the wipe.
  void queue_download_and_wipe(bool needs_signal) noexcept {
    dirty_ = !(download({used_.out, used_.status, used_.output_arena}) &&
               (!needs_signal || signal_end()) &&
               (in_place_ ? wipe({used_.input_arena, used_.scratch}) : wipe({used_.span()})));
  }

  // Tells the device how many lanes this channel's batch takes; zero when it has none in flight.
  void set_busy_lanes(std::uint64_t lanes) noexcept {
    if (is_for_long_requests_) device_.long_batches += unsigned{lanes != 0} - unsigned{lanes_ != 0};
    device_.busy_lanes(priority_).fetch_add(lanes - std::exchange(lanes_, lanes),
                                            std::memory_order_relaxed);
  }

  [[nodiscard]] std::byte* card(std::size_t offset) const noexcept {
    return static_cast<std::byte*>(card_) + offset;
  }

  // Calls queue(offset, size) for the regions, which must be in order. Those that lie close
  // together make one call, with what is between them, which is never secret.
  template <class Queue>
  bool for_each(Regions regions, Queue queue) noexcept {
    Layout::Region joined;
    const auto flush = [&] { return joined.size == 0 || check(queue(joined.offset, joined.size)); };
    for (const Layout::Region region : regions) {
      if (region.size == 0) continue;
      if (joined.size == 0 || region.offset - (joined.offset + joined.size) > widest_joined_gap) {
        if (!flush()) return false;
        joined.offset = region.offset;
      }
      joined.size = region.offset + region.size - joined.offset;
    }
    return flush();
  }
  bool upload(Regions regions) noexcept {
    return for_each(regions, [&](std::size_t offset, std::size_t size) {
      return runtime_.upload(card(offset), host_.data() + offset, size, stream_);
    });
  }
  bool download(Regions regions) noexcept {
    return for_each(regions, [&](std::size_t offset, std::size_t size) {
      return runtime_.download(host_.data() + offset, card(offset), size, stream_);
    });
  }
  bool wipe(Regions regions) noexcept {
    return for_each(regions, [&](std::size_t offset, std::size_t size) {
      return runtime_.zero(card(offset), size, stream_);
    });
  }
  bool wipe_all() noexcept { return wipe({{0, layout_.size()}}); }

  GpuDevice<R>& device_;
  R& runtime_;
  const GpuKernel<R>& kernel_;
  const Layout layout_;
  PinnedPages<R> host_;
  CompletionWord word_;  // after the staging in `host_`
  const std::size_t in_place_bytes_;

  Priority priority_ = Priority::foreground;
  bool is_for_long_requests_ = false;
  Stream stream_;
  void* card_ = nullptr;
  const void* table_ = nullptr;
  std::uint64_t lanes_ = 0;
  Status failure_ = Status::ok;
  Layout::Regions used_;  // the parts of the card's block that the latest batch used
  bool in_place_ = false;
  bool is_marked_ = false;      // the stream has a mark for the latest batch
  bool awaits_kernel_ = false;  // a confined batch has its download and wipe still to queue
  bool dirty_ = false;          // there may be secrets on the card, with no wipe queued
};

}  // namespace gbp::detail
