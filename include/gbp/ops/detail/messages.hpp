// What the operations on messages share: hashes, MACs, ciphers and ML-DSA.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gbp/buffer.hpp"
#include "gbp/concepts.hpp"
#include "gbp/crypto/util/memory.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail {

// A request with more bytes than this is long, and shares no batch or worker with short ones.
inline constexpr std::size_t longest_short_message = std::size_t{64} << 10;

// The arena for short requests. On an H200, SHA-256 of 16 KiB messages in host memory ran at 18,
// 34, 43 and 41 GB/s with arenas of 1, 2, 4 and 8 MiB.
inline constexpr std::uint32_t short_arena_bytes = 4U << 20;

// A worker takes this many messages of a whole-span call at a time, and spends most of its time
// copying them. In the test above, 65,536 messages ran at 43 GB/s with 1024, and at 36 with 4096.
inline constexpr std::uint32_t largest_message_batch = 1024;

// The arena for long requests. It holds the longest message, a key or associated data of the same
// length, and a page for the small parts.
inline constexpr std::uint32_t long_arena_bytes = 2 * longest_message + 4096;

// Copies a kernel's output from the arena. Output of an unexpected size is `device_error`. Throws
// std::bad_alloc.
inline Status take_output(Unpacker unpacker, Slice written, std::size_t size, Buffer& into) {
  const auto bytes = unpacker.output(written);
  if (bytes.size() != size) return Status::device_error;
  into = bytes;
  return Status::ok;
}

// The members that hashes and MACs share. `DeviceInput` is the request of a device-span call. The
// kernel's record begins with it, and ends with a field that names the hash.
template <class R, class DeviceInput = Slice>
struct HashOperation {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  static constexpr std::uint32_t arena_bytes = short_arena_bytes;
  static constexpr std::uint32_t long_arena_bytes = detail::long_arena_bytes;
  static constexpr std::uint32_t largest_batch = largest_message_batch;
  using Request = R;
  using DeviceRequest = DeviceInput;
  static constexpr RecordLayout gbp_record_layout{.fields = {{{0, 0, sizeof(DeviceInput)}}}};

  static Status screen(const Request& request) noexcept {
    return longest_part(request) > longest_message ? Status::too_large : Status::ok;
  }
  static bool is_long(const Request& request) noexcept {
    return longest_part(request) > longest_short_message;
  }

 private:
  static std::size_t longest_part(const Request& request) noexcept {
    const std::size_t size = request.message.bytes().size();
    if constexpr (requires { request.key; }) return std::max(size, request.key.bytes().size());
    if constexpr (requires { request.output_size; }) return std::max(size, request.output_size);
    return size;
  }
};

}  // namespace gbp::detail
