// How a kernel's records are built on the card, for a device-span call whose requests are not those
// records. The host packs one record, the prototype, with the key and a seed. The card makes a copy
// of it for each request, and fills in that request's fields.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/base/record.hpp"
#include "gbp/base/status.hpp"

namespace gbp::detail {

// An operation's `gbp_record_layout`. Offsets and sizes are in bytes, and multiples of four.
struct RecordLayout {
  static constexpr std::uint32_t none = ~0U;

  // Bytes that are copied unchanged from the request to the record. A single byte may have any
  // offset. If the layout has no key and no Message, a Slice in a field still refers to the
  // caller's input, and the kernel must check it.
  struct Field {
    std::uint32_t to = 0, from = 0, size = 0;
  };
  // A Slice of the caller's input, whose bytes are copied. So the kernel finds them aligned, in one
  // arena with the key, and the same however often it reads them.
  struct Message {
    std::uint32_t to = none, from = 0;
    std::uint32_t longest = 0;
    Status if_longer = Status::too_large;

    [[nodiscard]] GBP_HD constexpr std::uint32_t room() const {
      return (longest + Slice::alignment - 1) / Slice::alignment * Slice::alignment;
    }
  };

  std::array<Field, 2> fields{};
  std::array<Message, 2> messages{};
  std::uint32_t draw = none;    // the record's Draw, whose index becomes the item's
  std::uint32_t key_bytes = 0;  // what packing the prototype puts in the input arena
  // If this is given, the request and the response are big-endian numbers of one length. The record
  // starts with the request, and it and the output are little-endian. The request must be below
  // the little-endian number at this place in the arena.
  std::uint32_t modulus = none;

  [[nodiscard]] GBP_HD constexpr std::uint32_t message_room() const {
    return messages[0].room() + messages[1].room();
  }
  // Whether a request can be found invalid while its record is built.
  [[nodiscard]] constexpr bool needs_finalizing() const {
    return modulus != none || messages[0].to != none;
  }
};

}  // namespace gbp::detail
