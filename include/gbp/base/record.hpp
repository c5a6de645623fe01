// Parts from which kernels build their input and output records.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "gbp/base/config.hpp"
#include "gbp/base/ct.hpp"

namespace gbp {

// N bytes with a meaning: the tag keeps a private key from being passed as a public one. The
// alignment lets a GPU move 16 bytes at a time, so use size() and not sizeof.
template <std::size_t N, class Tag>
struct alignas(16) Bytes : std::array<std::uint8_t, N> {
  // On the host, and in constant time. The array's ordering is for public values only.
  friend bool operator==(const Bytes& a, const std::array<std::uint8_t, N>& b) noexcept {
    return detail::ct::equal(a, b).declassify();  // the caller asks for it
  }
  friend bool operator==(const Bytes& a, const Bytes& b) noexcept {
    return a == static_cast<const std::array<std::uint8_t, N>&>(b);
  }
  template <class Other>
    requires(!std::is_same_v<Other, Tag>)
  bool operator==(const Bytes<N, Other>&) const = delete;
};

// A run of bytes in one of the batch's two arenas. A Packer starts it on a multiple of `alignment`,
// so that a kernel can move whole words. In a device-span call it starts where the caller likes.
struct Slice {
  static constexpr std::uint32_t alignment = 16;

  std::uint32_t offset;
  std::uint32_t size;
};

namespace detail {

// The tag of what ECDSA signs on any curve, to which a hash's digest converts.
struct EcdsaDigest;

// Whether an arena of this size has all of the slice's bytes.
template <class Size>
GBP_HD bool lies_within(Slice slice, Size arena) {
  return slice.offset <= arena && slice.size <= arena - slice.offset;
}

// How far a request reads into its call's input, and where it begins to write the output.
struct SliceBounds {
  std::size_t input_end = 0;
  std::size_t output_start = SIZE_MAX;

  static constexpr SliceBounds of(std::initializer_list<Slice> inputs, Slice output = {}) {
    SliceBounds bounds;
    for (const Slice slice : inputs) {
      const std::size_t end = std::size_t{slice.offset} + slice.size;
      if (slice.size != 0 && end > bounds.input_end) bounds.input_end = end;
    }
    if (output.size != 0) bounds.output_start = output.offset;
    return bounds;
  }
};

}  // namespace detail

// The request, or the response, of an operation that needs none.
struct Nothing {};

using Seed = Bytes<32, struct SeedTag>;

// An item's randomness, which an Rng turns into random values. All draws of a batch have one fresh
// seed, and `index` counts them from zero. So the two together are unique, but neither is alone.
struct Draw {
  Seed seed;
  std::uint32_t index;
};

}  // namespace gbp
