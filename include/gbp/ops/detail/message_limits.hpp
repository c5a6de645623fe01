// The sizes that hashes, MACs and ciphers share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gbp/crypto/util/longest_message.hpp"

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

}  // namespace gbp::detail
