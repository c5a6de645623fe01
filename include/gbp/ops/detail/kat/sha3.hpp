// The self-tests of SHA-3 and SHAKE. The answers are OpenSSL's, for `counting_bytes`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gbp/crypto/hash/sha3_kernels.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/detail/kat/message.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::fips202 {

template <unsigned Bits>
struct DigestAnswer {
  static constexpr std::string_view digits() {
    if (Bits == 224) return "8bcd90dbc5379549b5e78a1fbe24ae120d92caef17750461262b1e97";
    if (Bits == 256) return "5f728f63bf5ee48c77f453c0490398fa645b8d4c4e56be9a41cfec344d6ca899";
    if (Bits == 384)
      return "b13febb1b3c54a7c6b69367f693a1d1f3145709b6ddef23ff15874133ea1fb9c"
             "fa48ee7ff4ec9aa987dea641e33ccdf7";
    return "ea5d05f19348dd589793354793a15f37a73b4c0bb4e750b9a00757dfce2f8b65"
           "a64191bb9b137de00feef6474cfd47abf7880efbc51614a5715df12cfe0caee3";
  }
  static constexpr auto expected = from_hex<std::array<std::uint8_t, Bits / 8>>(digits());

  static void pack(DigestKernel::In& in, Packer& packer) noexcept {
    in = {packer.input(counting_bytes), Bits};
  }
  static bool check(const DigestKernel::Out& out, Unpacker /*unpacker*/) noexcept {
    return begins_with(out, expected);
  }
};

// The last bytes of an output that takes two blocks. They stand outside ShakeAnswer, because Clang
// 14 cannot choose the digits inside a template.
inline constexpr auto end_of_shake128 = from_hex<std::array<std::uint8_t, 32>>(
    "5b9775fc9cb1027c1e431756302e109614ff269d8415f43b504fbdff98605f9b");
inline constexpr auto end_of_shake256 = from_hex<std::array<std::uint8_t, 32>>(
    "1687fad4e18ebc23a75851d466979d59db7391b61702a7fc85a1162bdbaaeab6");

template <unsigned Bits>
struct ShakeAnswer {
  static constexpr std::size_t size = 201;
  static constexpr auto end = Bits == 128 ? end_of_shake128 : end_of_shake256;

  static void pack(ShakeKernel::In& in, Packer& packer) noexcept {
    in = {packer.input(counting_bytes), packer.output(size), Bits};
  }
  static bool check(const Slice& out, Unpacker unpacker) noexcept {
    const auto output = unpacker.output(out);
    return output.size() == size && begins_with(output.last(end.size()), end);
  }
};

}  // namespace gbp::detail::fips202
