// The functions that the GPU back end needs from a vendor's runtime. No vendor header is included.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "gbp/base/kernel.hpp"
#include "gbp/channel.hpp"

namespace gbp {

// What Gpu::start found.
struct DeviceInfo {
  std::string name;
  unsigned multiprocessors = 0;
  int wave = 0;
  bool fp64 = false;        // it runs a kernel's FP64 form, as that unit is fast
  bool warpgroups = false;  // it runs a kernel's form for Hopper's tensor cores
};

}  // namespace gbp

namespace gbp::detail {

// How a call into the runtime ended, with the vendor's words for it if it failed.
struct [[nodiscard]] Outcome {
  Status status = Status::ok;
  const char* message = "";  // lives for the whole program

  explicit operator bool() const noexcept { return status == Status::ok; }
};

// The vendor's handles for an in-order queue of work, and for a point in it that the host can poll.
struct Stream {
  void* queue = nullptr;
  void* marker = nullptr;
};

// The functions that CUDA and HIP implement alike. `Api` gives the vendor's name for each call. It
// is complete only in that vendor's runtime.cpp, which compiles gbp/detail/vendor_runtime.hpp.
//
// Several threads call these at once, each after it has called select(). A function that takes a
// stream only queues its work, except for synchronize().
template <class Api>
struct GBP_EXPORT VendorRuntime {
  static Outcome select(int device) noexcept;

  static Outcome allocate(std::size_t size, void*& address) noexcept;
  static void release(void* address) noexcept;
  // Locks host memory for the card, and stores the card's address for it in `mapped`.
  static Outcome pin(void* host, std::size_t size, void*& mapped) noexcept;
  static Outcome unpin(void* host) noexcept;
  static Outcome create(Stream& stream, Priority priority) noexcept;
  // Also accepts a stream that create() left half made.
  static void destroy(Stream stream) noexcept;

  static Outcome upload(void* to, const void* from, std::size_t size, Stream stream) noexcept;
  static Outcome download(void* to, const void* from, std::size_t size, Stream stream) noexcept;
  static Outcome zero(void* address, std::size_t size, Stream stream) noexcept;
  // reached() gives `pending` until all that was queued before the latest mark() has ended.
  static Outcome mark(Stream stream) noexcept;
  static Outcome reached(Stream stream) noexcept;
  static Outcome synchronize(Stream stream) noexcept;
  // Stores to a word of pinned memory, after all that the stream has written before. A vendor that
  // can do so hides this function.
  static Outcome store(void* /*mapped*/, std::uint32_t /*value*/, Stream /*stream*/) noexcept {
    return {Status::unsupported};
  }
};

// A runtime has a name, the functions of VendorRuntime, and start(), which opens a card and
// describes it. start() gives `forked` if an ancestor of this process had entered the driver. The
// functions need not be static, so that a test's runtime may have state.
template <class R>
concept Runtime = requires(R& runtime, int device, DeviceInfo& info) {
  { R::name } -> std::convertible_to<std::string_view>;
  { runtime.start(device, info) } -> std::same_as<Outcome>;
};

// Whether the runtime can queue the kernel K on a stream.
template <class R, class K>
concept Launches =
    requires(R& runtime, const Batch& batch, Shape shape, const DeviceInfo& info, Stream stream) {
      { runtime.template launch<K>(batch, shape, info, stream) } -> std::same_as<Outcome>;
    };

}  // namespace gbp::detail
