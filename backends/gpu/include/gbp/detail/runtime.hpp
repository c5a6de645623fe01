// The little that the GPU back end needs from a vendor.
#pragma once

#include <concepts>
#include <cstddef>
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
  bool fp64 = false;  // it runs a kernel's FP64 form, as that unit is fast
};

}  // namespace gbp

namespace gbp::detail {

// How a runtime call ended, and in the vendor's words if it failed.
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

// Calls come from several threads at once, each of which has called select(). Those that take a
// stream only queue their work, `synchronize` apart.
template <class R>
concept Runtime = requires(R& runtime, int device, DeviceInfo& info, void*& address, void* to,
                           const void* from, std::size_t size, Stream& stream, Priority priority) {
  { R::name } -> std::convertible_to<std::string_view>;
  { runtime.start(device, info) } -> std::same_as<Outcome>;  // `forked` if an ancestor had started
  { runtime.select(device) } -> std::same_as<Outcome>;

  { runtime.allocate(size, address) } -> std::same_as<Outcome>;
  runtime.release(to);
  { runtime.pin(to, size, address) } -> std::same_as<Outcome>;  // gives the device's address for it
  { runtime.unpin(to) } -> std::same_as<Outcome>;
  { runtime.create(stream, priority) } -> std::same_as<Outcome>;
  runtime.destroy(stream);  // also one that create() left half made

  { runtime.upload(to, from, size, stream) } -> std::same_as<Outcome>;
  { runtime.download(to, from, size, stream) } -> std::same_as<Outcome>;
  { runtime.zero(to, size, stream) } -> std::same_as<Outcome>;
  { runtime.mark(stream) } -> std::same_as<Outcome>;
  { runtime.reached(stream) } -> std::same_as<Outcome>;  // `pending` until the last mark has passed
  { runtime.synchronize(stream) } -> std::same_as<Outcome>;
};

template <class R, class K>
concept Launches =
    requires(R& runtime, const Batch& batch, Shape shape, const DeviceInfo& info, Stream stream) {
      { runtime.template launch<K>(batch, shape, info, stream) } -> std::same_as<Outcome>;
    };

}  // namespace gbp::detail
