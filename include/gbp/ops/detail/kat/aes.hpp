// The self-tests of AES. The standards' own examples are too short to fill one pass of the kernel,
// so these answers are OpenSSL's, for bytes that count up.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "gbp/crypto/aes/kernels.hpp"
#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::fips197 {

// The key, the IV, the associated data and the text are all prefixes of one sequence of bytes.
struct KnownCase {
  static constexpr std::size_t text_size = 560;
  static constexpr std::size_t associated_size = 13;

  std::size_t key_size;
  std::size_t gcm_iv_size;
  std::array<u8, block_size> tag;   // of the text as a ciphertext
  std::array<u64, 5> fingerprints;  // of the output, for each Mode
};

inline constexpr std::array known_cases{
    KnownCase{16,
              12,
              from_hex<std::array<u8, block_size>>("513cc113e75220e5e774294f221be025"),
              {0xd94d00041c5ca6a6, 0xa64b8bd2f4e2771a, 0x1548e54c0e91072a, 0x254a54c41d041c8d,
               0x1c67fab57738e473}},
    KnownCase{32,
              20,
              from_hex<std::array<u8, block_size>>("3cceffa95e04f70b33ec49563c0c5a2a"),
              {0x376f08ed1087455c, 0x8a23d0910dd6e130, 0x2adb01a0ca4fa50c, 0x2937d37354ac8ba4,
               0x995663d0ac8e4fb9}}};

// 64-bit FNV-1a.
inline u64 fingerprint(Input bytes) noexcept {
  u64 hash = 0xcbf29ce484222325;
  for (const u8 byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

template <Mode M, std::size_t Case = 0>
struct CipherAnswer {
  using In = typename CipherKernel<M>::In;
  using Also = CipherAnswer<M, 1>;

  static void pack(In& in, Packer& packer) noexcept {
    constexpr std::size_t size = KnownCase::text_size;
    const KnownCase& known = known_cases[Case];
    std::array<u8, size + block_size> bytes{};
    for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<u8>(i + i / 256);
    std::ranges::copy(known.tag, bytes.begin() + size);
    const auto start = [&](std::size_t count) { return packer.input(Input{bytes}.first(count)); };

    in = {start(known.key_size), start(is_gcm<M> ? known.gcm_iv_size : block_size),
          start(M == Mode::gcm_open ? bytes.size() : size), packer.output(bytes.size())};
    if constexpr (is_gcm<M>) in.associated_data = start(KnownCase::associated_size);
  }

  static void pack_bad(In& in, Packer& packer) noexcept
    requires(M == Mode::gcm_open)
  {
    pack(in, packer);
    --in.associated_data.size;
  }

  static bool check(Slice written, Unpacker unpacker) noexcept {
    return fingerprint(unpacker.output(written)) ==
           known_cases[Case].fingerprints[static_cast<std::size_t>(M)];
  }
};

}  // namespace gbp::detail::fips197
