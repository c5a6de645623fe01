#pragma once

#include <cstddef>

#include "gbp/detail/gpu_device.hpp"
#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

// Secret pages that the card can reach once they are pinned.
//
// If pinning or unpinning fails, the driver may still consider the addresses pinned, and would
// refuse whoever was given them next. So such addresses are retired, and never reused.
template <Runtime R>
class PinnedPages {
 public:
  // Throws std::bad_alloc.
  PinnedPages(GpuDevice<R>& device, std::size_t size) : device_{device}, pages_{size} {}
  PinnedPages(const PinnedPages&) = delete;
  PinnedPages& operator=(const PinnedPages&) = delete;
  ~PinnedPages() {
    if (mapped_ != nullptr && !device_.runtime.unpin(data())) pages_.retire();
  }

  bool pin(Status& why) noexcept {
    if (device_.check(device_.runtime.pin(data(), size(), mapped_), why)) return true;
    if (why == Status::no_resources) {
      why = Status::no_pinned_memory;
    } else {
      pages_.retire();
    }
    return false;
  }

  [[nodiscard]] std::byte* data() const noexcept { return pages_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return pages_.size(); }
  // The card's address for data().
  [[nodiscard]] std::byte* mapped() const noexcept { return static_cast<std::byte*>(mapped_); }

 private:
  GpuDevice<R>& device_;
  SecretPages pages_;
  void* mapped_ = nullptr;
};

}  // namespace gbp::detail
