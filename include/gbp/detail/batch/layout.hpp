// Where a batch's arrays lie in one block of memory, on the host and on a device alike.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gbp/channel.hpp"
#include "gbp/detail/os/secret_pages.hpp"

namespace gbp::detail {

struct RecordSizes {
  std::size_t in = 0;
  std::size_t out = 0;
  std::size_t scratch = 0;
  // The bytes at the start of each record that are public, and so need no wiping.
  std::size_t public_in = 0;
  std::size_t public_out = 0;

  template <class K>
  static constexpr RecordSizes of() {
    RecordSizes sizes{sizeof(typename K::In), sizeof(typename K::Out)};
    if constexpr (HasScratch<K>) sizes.scratch = sizeof(typename K::Scratch);
    if constexpr (requires { K::gbp_public_in; }) sizes.public_in = K::gbp_public_in;
    if constexpr (requires { K::gbp_public_out; }) sizes.public_out = K::gbp_public_out;
    return sizes;
  }
};

class Layout {
 public:
  struct Region {
    std::size_t offset = 0;
    std::size_t size = 0;
  };
  struct Regions {
    Region in, input_arena, out, status, output_arena, scratch;

    // One region that covers all that are in use. Covering the gaps too costs less than making a
    // call to the driver for each region.
    [[nodiscard]] Region span() const noexcept {
      Region last = status;
      if (output_arena.size != 0) last = output_arena;
      if (scratch.size != 0) last = scratch;
      return {in.offset, last.offset + last.size - in.offset};
    }
  };

  Layout(RecordSizes sizes, Extent capacity) noexcept : sizes_{sizes} {
    Regions full = used_by(capacity);
    for (Region* region : {&full.in, &full.input_arena, &full.out, &full.status, &full.output_arena,
                           &full.scratch}) {
      region->offset = size_;
      size_ += round_up(region->size, alignment);
    }
    at_ = full;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  // Staging on the host needs no scratch, which is why scratch comes last.
  [[nodiscard]] std::size_t staging_size() const noexcept { return at_.scratch.offset; }

  // The part of each array that a batch occupies.
  [[nodiscard]] Regions used_by(Extent extent) const noexcept {
    return {{at_.in.offset, extent.items * sizes_.in},
            {at_.input_arena.offset, extent.input_bytes},
            {at_.out.offset, extent.items * sizes_.out},
            {at_.status.offset, extent.items * sizeof(Status)},
            {at_.output_arena.offset, extent.output_bytes},
            {at_.scratch.offset, extent.items * sizes_.scratch}};
  }

  [[nodiscard]] Staging staging(std::byte* block) const noexcept {
    return {block + at_.in.offset, block + at_.out.offset,
            reinterpret_cast<Status*>(block + at_.status.offset),
            reinterpret_cast<std::uint8_t*>(block + at_.input_arena.offset),
            reinterpret_cast<std::uint8_t*>(block + at_.output_arena.offset)};
  }

  [[nodiscard]] Batch batch(std::byte* block, std::uint32_t count,
                            const void* table) const noexcept {
    const Staging arrays = staging(block);
    return {.count = count,
            .in = arrays.in,
            .out = arrays.out,
            .status = arrays.status,
            .scratch = block + at_.scratch.offset,
            .table = table,
            .input_arena = arrays.input_arena,
            .output_arena = arrays.output_arena,
            .input_bytes = static_cast<std::uint32_t>(at_.input_arena.size),
            .output_bytes = static_cast<std::uint32_t>(at_.output_arena.size)};
  }

 private:
  static constexpr std::size_t alignment = 256;

  RecordSizes sizes_;
  Regions at_;
  std::size_t size_ = 0;
};

}  // namespace gbp::detail
