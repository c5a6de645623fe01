// The self-tests of SHA-1, SHA-2, HMAC, SHA-3 and SHAKE. The answers are OpenSSL's, for
// `counting_bytes`.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>

#include "gbp/crypto/hash/sha3_kernels.hpp"
#include "gbp/crypto/hash/sha_kernels.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail {

// The bytes 0, 1, 2 and so on. There are more of them than any hash has in a block.
inline constexpr auto counting_bytes = [] {
  std::array<std::uint8_t, 200> bytes{};
  std::iota(bytes.begin(), bytes.end(), std::uint8_t{0});
  return bytes;
}();

inline bool begins_with(std::span<const std::uint8_t> bytes,
                        std::span<const std::uint8_t> start) noexcept {
  return bytes.size() >= start.size() && std::ranges::equal(bytes.first(start.size()), start);
}

}  // namespace gbp::detail

namespace gbp::detail::fips180 {
namespace known {

// A hash's names, and OpenSSL's answers with `counting_bytes` as both the message and the key.
struct Answers {
  std::string_view name;
  std::string_view hmac_name;
  std::string_view digest;
  std::string_view mac;
};

inline constexpr std::array all{
    Answers{"sha1", "hmac_sha1", "54d11e99127d159799dbce10f51a75e697780478",
            "ce967a385cdccd1895a4d57fe4e0eea72c4ad221"},
    Answers{"sha224", "hmac_sha224", "ab3e334a37953e18f4f673736dddb64e850bfdf29d5a7ba268c567d9",
            "e6ab6bd1095ed4b9f4251ff3b806c036be2a68906dcc61bd923aa5d2"},
    Answers{"sha256", "hmac_sha256",
            "1901da1c9f699b48f6b2636e65cbf73abf99d0441ef67f5c540a42f7051dec6f",
            "5b6004be8fdfa067c33db7f232c58fdd88e3bb7aa9019843ed594bdc2fc041da"},
    Answers{"sha384", "hmac_sha384",
            "7ea4bb2534c67036f49de7beb5fe8a2478df04ff3fef40a9cd4923999a590e99"
            "12df1297217ce1a021aa2fb1013498b8",
            "2ccc21524605f595bb16049beebcc3b1f638ae8232a70af73c3d74a7abda7a5d"
            "e2229d2bc4d8350fded3e8fb9da15d7c"},
    Answers{"sha512", "hmac_sha512",
            "986058e9895e2c2ab8f9e8cbdf801db12a44842a56a91d5a4e87b1fc98b29372"
            "2c4664142e42c3c551ff898646268cd92b84ed230b8c94bed7798d4f27cd7465",
            "2aa3b3916aabb57b0650639f982fc74cd5e9cb5c5c57bac5756ce8e0b60cea3f"
            "d391344c727bcdcf838e8420c732c190f48d467bd386e1791d0cce2ccd95c965"},
    Answers{"sha512_224", "hmac_sha512_224",
            "45455ac9539e497062d4d0023cb5591af4aced509e2465c2da57b466",
            "db7adab0928da7cf7911b735d527c6bc328d1a08037918f2d2bfc65a"},
    Answers{"sha512_256", "hmac_sha512_256",
            "e511aa65d4e53c0bb6065c9e1d2882248307fc4987e67fca18d7e3c77017df65",
            "166e4b6ba829163daddcdbcbb45853337a24179a84bab150201d02ec7da750b4"},
};

constexpr const Answers& of(Hash hash) { return all.at(static_cast<std::size_t>(hash)); }

}  // namespace known

template <Hash H>
struct HashAnswer {
  using Answer = std::array<std::uint8_t, sha::size_of(H)>;

  static void pack(HashInput& in, Packer& packer) noexcept {
    in = {packer.input(counting_bytes), H};
  }
  static bool check(const Output<FamilyOf<H>>& out, Unpacker /*unpacker*/) noexcept {
    return begins_with(out, from_hex<Answer>(known::of(H).digest));
  }
};

template <Hash H>
struct HmacAnswer {
  using Answer = std::array<std::uint8_t, sha::size_of(H)>;

  static void pack(HmacInput& in, Packer& packer) noexcept {
    const Slice both = packer.input(counting_bytes);
    in = {both, both, H};
  }
  static bool check(const Output<FamilyOf<H>>& out, Unpacker /*unpacker*/) noexcept {
    return begins_with(out, from_hex<Answer>(known::of(H).mac));
  }
};

}  // namespace gbp::detail::fips180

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
