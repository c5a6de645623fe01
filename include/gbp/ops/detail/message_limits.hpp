// The sizes that hashes, MACs and ciphers share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gbp/crypto/util/longest_message.hpp"

namespace gbp::detail {

// A request with more bytes than this is long, and shares no batch or worker with short ones.
inline constexpr std::size_t longest_short_message = std::size_t{64} << 10;

// SHA-256 of 16 KiB messages from the host of an H200, in one sweep: 18, 34, 43 and 41 GB/s with 1,
// 2, 4 and 8 MiB.
inline constexpr std::uint32_t short_arena_bytes = 4U << 20;

// A worker takes this many of a whole-span call at a time, and copying them is most of the work.
// The same 65,536 messages go at 43 GB/s in parts of 1024, and at 36 in parts of 4096.
inline constexpr std::uint32_t largest_message_batch = 1024;

// Holds the longest message, as much again of key or associated data, and a page for small parts.
inline constexpr std::uint32_t long_arena_bytes = 2 * longest_message + 4096;

}  // namespace gbp::detail
