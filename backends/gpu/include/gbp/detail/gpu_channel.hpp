#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "gbp/channel.hpp"
#include "gbp/detail/gpu_device.hpp"
#include "gbp/detail/layout.hpp"
#include "gbp/detail/secret_pages.hpp"

namespace gbp::detail {

// All that a channel knows of its kernel, so that it is compiled once for all of them.
template <Runtime R>
struct GpuKernel {
  using Device = GpuDevice<R>;

  RecordSizes sizes;
  bool wipes_scratch = false;
  bool (Device::*table)(const void*& on_device, Stream, Status& why) = nullptr;
  typename Device::Plan (Device::*plan)(Shape, std::uint32_t items, Priority) noexcept = nullptr;
  Outcome (*launch)(R&, const Batch&, Shape, const DeviceInfo&, Stream) = nullptr;
};

template <Runtime R, class K>
inline constexpr GpuKernel<R> gpu_kernel{
    RecordSizes::of<K>(), WipesScratch<K>, &GpuDevice<R>::template table<K>,
    &GpuDevice<R>::template plan<K>,
    [](R& runtime, const Batch& batch, Shape shape, const DeviceInfo& info, Stream stream) {
      // NOLINTNEXTLINE(readability-static-accessed-through-instance): a runtime may have state
      return runtime.template launch<K>(batch, shape, info, stream);
    }};

// A stream, a block of pinned staging, and a block on the card with the same layout.
//
// A large batch is copied up, run and copied down, while other channels' batches overlap it. A
// small one is run in place, over the bus: one launch instead of five calls, and at most its
// scratch to wipe on the card. So is a confined one, as a copy that waited for it would block a
// hardware queue which other streams share.
template <Runtime R>
class GpuChannel final : public Channel {
 public:
  // Throws std::bad_alloc. Nothing but open() may follow.
  GpuChannel(GpuDevice<R>& device, const GpuKernel<R>& kernel, Extent capacity,
             std::size_t in_place_bytes)
      : device_{device},
        runtime_{device.runtime},
        kernel_{kernel},
        layout_{kernel.sizes, capacity},
        host_{layout_.staging_size()},
        in_place_bytes_{in_place_bytes} {}
  GpuChannel(const GpuChannel&) = delete;
  GpuChannel& operator=(const GpuChannel&) = delete;
  ~GpuChannel() override {
    occupy(0);
    static_cast<void>(device_.select());
    if (stream_.queue != nullptr) static_cast<void>(runtime_.synchronize(stream_));
    runtime_.destroy(stream_);
    if (card_ != nullptr) runtime_.release(card_);
    if (mapped_ != nullptr && !runtime_.unpin(host_.data())) host_.retire();
  }

  Status open(Priority priority) {
    priority_ = priority;
    const bool opened = check(runtime_.create(stream_, priority)) && pin() &&
                        check(runtime_.allocate(layout_.size(), card_)) && wipe_all() &&
                        (device_.*kernel_.table)(table_, stream_, failure_);
    return opened ? Status::ok : failure_;
  }

  [[nodiscard]] Staging staging() const noexcept override { return layout_.staging(host_.data()); }

  void launch(Extent extent, Shape shape) noexcept override {
    failure_ = Status::ok;
    if (!check(device_.select()) || (soiled_ && !wipe_all())) return;

    const Layout::Regions used = layout_.used_by(extent);
    const bool small = used.in.size + used.input_arena.size + used.out.size <= in_place_bytes_;
    const bool in_place = extent.output_bytes == 0 && (small || priority_ == Priority::confined);
    const Layout::Region left_in_place = kernel_.wipes_scratch ? Layout::Region{} : used.scratch;
    Batch batch = layout_.batch(card(0), extent.items, table_);
    if (in_place) {
      void* const scratch = batch.scratch;
      batch = layout_.batch(static_cast<std::byte*>(mapped_), extent.items, table_);
      batch.scratch = scratch;
    }
    const auto plan = (device_.*kernel_.plan)(shape, extent.items, priority_);
    occupy(plan.lanes);

    // The wipe comes after the mark, so that the results do not wait for it.
    soiled_ = !((in_place || upload({used.in, used.input_arena})) &&
                check(kernel_.launch(runtime_, batch, plan.shape, device_.info(), stream_)) &&
                (in_place || download({used.out, used.status, used.output_arena})) &&
                check(runtime_.mark(stream_)) && wipe({in_place ? left_in_place : used.span()}));
  }

  [[nodiscard]] Status poll() noexcept override {
    if (failure_ == Status::ok && check(device_.select())) {
      const Outcome reached = runtime_.reached(stream_);
      if (reached.status == Status::pending) return Status::pending;
      check(reached);
    }
    occupy(0);
    if (failure_ == Status::ok) return Status::ok;

    // Part of the batch may still be queued. If the card cannot be wiped now, the next launch
    // tries.
    const Status first_failure = failure_;
    static_cast<void>(runtime_.synchronize(stream_));
    soiled_ = !wipe_all();
    return first_failure;
  }

 private:
  using Regions = std::initializer_list<Layout::Region>;

  bool check(Outcome outcome) noexcept { return device_.check(outcome, failure_); }

  // A call that fails may leave the addresses on the driver's books. It would then refuse every
  // later channel that was given them.
  bool pin() noexcept {
    if (check(runtime_.pin(host_.data(), host_.size(), mapped_))) return true;
    if (failure_ == Status::no_resources) {
      failure_ = Status::no_pinned_memory;
    } else {
      host_.retire();
    }
    return false;
  }

  void occupy(std::uint64_t lanes) noexcept {
    device_.busy_lanes(priority_).fetch_add(lanes - std::exchange(lanes_, lanes),
                                            std::memory_order_relaxed);
  }

  [[nodiscard]] std::byte* card(std::size_t offset) const noexcept {
    return static_cast<std::byte*>(card_) + offset;
  }

  template <class Queue>
  bool for_each(Regions regions, Queue queue) noexcept {
    return std::ranges::all_of(regions, [&](Layout::Region region) {
      return region.size == 0 || check(queue(region.offset, region.size));
    });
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
  SecretPages host_;
  const std::size_t in_place_bytes_;

  Priority priority_ = Priority::foreground;
  Stream stream_;
  void* mapped_ = nullptr;  // the card's address for host_
  void* card_ = nullptr;
  const void* table_ = nullptr;
  std::uint64_t lanes_ = 0;
  Status failure_ = Status::ok;
  bool soiled_ = false;  // a failed batch may have left secrets on the card
};

}  // namespace gbp::detail
