// Keys and vectors for the library's RSA tests.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "gbp/ops/rsa.hpp"
#include "support/rsa.hpp"
#include "vectors.hpp"

namespace gbp::test {

// A sanitizer makes a private operation take up to a second, so its builds run a part of the cases.
#if defined(GBP_ADDRESS_SANITIZER) || defined(__SANITIZE_THREAD__) || \
    GBP_HAS_FEATURE(thread_sanitizer)
inline constexpr std::size_t rsa_thinning = 8;
#else
inline constexpr std::size_t rsa_thinning = 1;
#endif

void for_each_rsa_size(auto body) {
  body.template operator()<2048>();
  body.template operator()<3072>();
  body.template operator()<4096>();
}

inline constexpr std::array all_hashes{
    sha::Hash::sha1,   sha::Hash::sha224,     sha::Hash::sha256,    sha::Hash::sha384,
    sha::Hash::sha512, sha::Hash::sha512_224, sha::Hash::sha512_256};

inline sha::Hash hash_of(const Vector& vector) {
  const std::array<std::string, 7> names{"sha1",   "sha224",     "sha256",    "sha384",
                                         "sha512", "sha512_224", "sha512_256"};
  const auto* found = std::ranges::find(names, vector.fields.at("hash"));
  return all_hashes.at(static_cast<std::size_t>(found - names.begin()));
}

template <int Bits>
std::vector<Vector> rsa_vectors(const std::string& file, std::size_t thinning = rsa_thinning) {
  std::vector<Vector> chosen;
  std::size_t seen = 0;
  for (const Vector& vector : read_vectors(file)) {
    if (vector.fields.at("bits") == std::to_string(Bits) && seen++ % thinning == 0) {
      chosen.push_back(vector);
    }
  }
  REQUIRE(!chosen.empty());
  return chosen;
}

template <int Bits>
rsa::SigningKey<Bits> signing_key_of(const Vector& v) {
  return *rsa::SigningKey<Bits>::prepare({v.bytes("n"), v.bytes("e"), v.bytes("p"), v.bytes("q"),
                                          v.bytes("dp"), v.bytes("dq"), v.bytes("qinv")});
}

template <int Bits>
rsa::Block<Bits> to_block(support::ByteView bytes) {
  rsa::Block<Bits> block{};
  REQUIRE(bytes.size() <= block.size());
  std::ranges::copy_backward(bytes, block.end());
  return block;
}

template <int Bits>
struct RsaKey {
  support::RsaNumbers numbers;
  rsa::SigningKey<Bits> signing = *rsa::SigningKey<Bits>::prepare(numbers.private_numbers());
  rsa::VerifyingKey<Bits> verifying = *rsa::VerifyingKey<Bits>::prepare(numbers.public_numbers());
};

// Every ordered pair of so many primes, with exponents of one byte up to nearly as long as n.
template <int Bits>
std::vector<RsaKey<Bits>> varied_rsa_keys(unsigned primes, std::mt19937& random) {
  std::vector<RsaKey<Bits>> keys;
  for (unsigned pair = 0; pair < primes * primes; ++pair) {
    if (pair / primes == pair % primes) continue;
    const std::size_t size = keys.size() == 3 ? Bits / 8 - 1 : 1 + keys.size() * 3 % 11;
    std::vector<std::uint8_t> e(support::usual_exponent.begin(), support::usual_exponent.end());
    std::optional<support::RsaNumbers> numbers;
    for (bool usual = keys.size() % 4 == 1; !numbers; usual = false) {
      if (!usual) {
        e.resize(size);
        std::ranges::generate(e, [&] { return static_cast<std::uint8_t>(random()); });
        e.back() |= 3;
      }
      numbers = support::rsa_numbers(support::seeded_prime(Bits / 2, pair / primes),
                                     support::seeded_prime(Bits / 2, pair % primes), e);
    }
    keys.push_back({*numbers});
  }
  return keys;
}

}  // namespace gbp::test
