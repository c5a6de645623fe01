#pragma once

#include <cstddef>
#include <utility>

#include "gbp/base/ct.hpp"
#include "gbp/detail/gpu_device.hpp"
#include "gbp/detail/pinned_pages.hpp"

namespace gbp::detail {

// What one device-span call at a time borrows: a block on the card, pinned staging for the start of
// it, and a marker that tells when the caller's stream is done with both. Every call needs the card
// selected.
template <Runtime R>
class Workspace {
 public:
  // Throws std::bad_alloc. Nothing but open() may follow.
  Workspace(GpuDevice<R>& device, std::size_t size, std::size_t staging_size)
      : device_{device}, runtime_{device.runtime}, size_{size}, host_{device, staging_size} {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {  // requires that no call is using it
    runtime_.destroy(own_stream_);
    if (card_ != nullptr) runtime_.release(card_);
  }

  bool open(Status& why) noexcept {
    return device_.check(runtime_.create(own_stream_, Priority::foreground), why) &&
           host_.pin(why) && device_.check(runtime_.allocate(size_, card_), why);
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::byte* card() const noexcept { return static_cast<std::byte*>(card_); }
  [[nodiscard]] std::byte* staging() const noexcept { return host_.data(); }

  [[nodiscard]] bool is_in_use() noexcept {
    return runtime_.reached(own_stream_).status == Status::pending;
  }

  // Fails on a stream that is being captured into a graph, which shows in that its marker cannot be
  // polled. Replaying the graph would reuse this memory, and the same random seed.
  bool begin(void* stream, Status& why) noexcept {
    if (!device_.check(runtime_.mark({stream, own_stream_.marker}), why)) return false;
    const Outcome polled = runtime_.reached(own_stream_);
    if (polled.status != Status::pending && !device_.check(polled, why)) return false;
    // Newly allocated memory holds whatever the process last had there, which must not end up in a
    // record's padding.
    return !std::exchange(is_new_, false) ||
           device_.check(runtime_.zero(card_, size_, {stream}), why);
  }

  // Queues the wiping of the `used` bytes on the card. The staging is wiped in stream order too, by
  // downloading those zeros.
  bool end(void* stream, std::size_t used, std::size_t staged, Status& why) noexcept {
    return device_.check(runtime_.zero(card_, used, {stream}), why) &&
           (staged == 0 ||
            device_.check(runtime_.download(staging(), card_, staged, {stream}), why)) &&
           device_.check(runtime_.mark({stream, own_stream_.marker}), why);
  }

  // After a call that was queued only in part. Waits for that part, and wipes what it can.
  void wipe_after_failure(void* stream) noexcept {
    static_cast<void>(runtime_.synchronize({stream}));
    ct::wipe(staging(), host_.size());
    if (runtime_.zero(card_, size_, own_stream_))
      static_cast<void>(runtime_.synchronize(own_stream_));
  }

 private:
  GpuDevice<R>& device_;
  R& runtime_;
  const std::size_t size_;
  PinnedPages<R> host_;
  Stream own_stream_;
  void* card_ = nullptr;
  bool is_new_ = true;
};

}  // namespace gbp::detail
