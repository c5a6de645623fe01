// RSA keys that are the same in every run, for measuring and testing. Nothing here is secret.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "gbp/ops/rsa.hpp"
#include "support/keys.hpp"

namespace gbp::support {

// The numbers of an RSA key. Each is big-endian, with no zeros in front.
struct RsaNumbers {
  std::vector<std::uint8_t> n, e, d, p, q, dp, dq, qinv;

  [[nodiscard]] rsa::PrivateNumbers private_numbers() const { return {n, e, p, q, dp, dq, qinv}; }
  [[nodiscard]] rsa::PublicNumbers public_numbers() const { return {n, e}; }
};

inline constexpr std::array<std::uint8_t, 3> usual_exponent{1, 0, 1};

// The key of two primes, in this order. Nothing if they are equal, or e has no inverse.
std::optional<RsaNumbers> rsa_numbers(ByteView p, ByteView q, ByteView e = usual_exponent);

// The index-th of a fixed series of primes of that many bits, a multiple of 8. Their top two bits
// are set, so any two make a modulus of twice the size. Any thread; each is searched for once.
const std::vector<std::uint8_t>& seeded_prime(int bits, unsigned index);

// The key of the first two seeded primes for a modulus of that size.
RsaNumbers seeded_rsa_numbers(int bits);

// Empty numbers are left out. `options`, such as the restrictions of an "RSA-PSS" key, are added.
// Null if OpenSSL refuses the key.
Key import_key(const Library& library, const RsaNumbers& numbers, const char* type = "RSA",
               const OSSL_PARAM* options = nullptr);

}  // namespace gbp::support
