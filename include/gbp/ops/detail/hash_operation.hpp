// What the operations of hashes and MACs have in common.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gbp/concepts.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/ops/detail/message_limits.hpp"

namespace gbp::detail {

// `DeviceInput` is the request of a device-span call. The kernel's record begins with it, and ends
// with a field that names the hash.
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
