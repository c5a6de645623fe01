#pragma once

#include <cstddef>
#include <optional>

#include "gbp/base/ct.hpp"
#include "gbp/detail/os/process.hpp"
#include "gbp/detail/pinned_pages.hpp"

namespace gbp::detail {

// The inside of a Pinned array: host memory that the card can copy to and from by itself, and a
// mirror of the same size on the card, which is all zeros between calls.
template <Runtime R>
class PinnedBlock {
 public:
  // Allocates the host memory if `borrowed` has no address. Throws std::bad_alloc. Call open()
  // next, and nothing else if that fails.
  PinnedBlock(GpuDevice<R>& card, std::byte* borrowed, std::size_t bytes)
      : device{card}, size{bytes}, host_{borrowed} {
    if (borrowed == nullptr) host_ = owned_.emplace(card, bytes).data();
  }
  PinnedBlock(const PinnedBlock&) = delete;
  PinnedBlock& operator=(const PinnedBlock&) = delete;
  ~PinnedBlock() {
    if (!has_started_) return;  // no other call into the runtime may come before its start
    static_cast<void>(device.select());
    if (owned_) ct::wipe(host_, size);
    if (is_registered_) static_cast<void>(device.runtime.unpin(host_));
    device.runtime.destroy(stream);
    if (mirror_ != nullptr) device.runtime.release(mirror_);
  }

  bool open(Status& why) {
    R& runtime = device.runtime;
    has_started_ = device.start(why);
    if (!has_started_ || !device.check(runtime.create(stream, Priority::foreground), why)) {
      return false;
    }
    if (size == 0) return true;
    if (void* mapped = nullptr; !owned_) {
      is_registered_ = device.check(runtime.pin(host_, size, mapped), why);
    }
    return (owned_ ? owned_->pin(why) : is_registered_) &&
           device.check(runtime.allocate(size, mirror_), why) && wipe_mirror(why) && wait(why);
  }

  [[nodiscard]] std::byte* host() const noexcept { return host_; }
  [[nodiscard]] std::byte* mirror() const noexcept { return static_cast<std::byte*>(mirror_); }

  // These queue a copy of the bytes from `first` up to `last`, if there are any.
  bool upload(std::size_t first, std::size_t last, Stream on, Status& why) const noexcept {
    return first >= last ||
           device.check(device.runtime.upload(mirror() + first, host_ + first, last - first, on),
                        why);
  }
  bool download(std::size_t first, std::size_t last, Stream on, Status& why) const noexcept {
    return first >= last ||
           device.check(device.runtime.download(host_ + first, mirror() + first, last - first, on),
                        why);
  }

  // Both use this block's own stream.
  bool wipe_mirror(Status& why) const noexcept {
    return size == 0 || device.check(device.runtime.zero(mirror_, size, stream), why);
  }
  bool wait(Status& why) const noexcept {
    return device.check(device.runtime.synchronize(stream), why);
  }

  GpuDevice<R>& device;
  const std::size_t size;
  const ProcessTag process = ProcessTag::current();
  Stream stream;

 private:
  std::byte* host_;
  std::optional<PinnedPages<R>> owned_;
  bool has_started_ = false;
  bool is_registered_ = false;
  void* mirror_ = nullptr;
};

}  // namespace gbp::detail
