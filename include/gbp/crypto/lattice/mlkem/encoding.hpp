// ML-KEM's polynomials to and from bytes (FIPS 203, section 4.2.1), in constant time.
#pragma once

#include "gbp/crypto/lattice/encoding.hpp"
#include "gbp/crypto/lattice/mlkem/ring.hpp"

namespace gbp::detail::fips203 {

template <class Group>
GBP_HD void write_reduced(Group group, u8* bytes, const Poly<Group>& f) {
  encode<12>(group, bytes, f, [](i32 x) { return canonical(x); });
}

// round(2^Bits * x / q) mod 2^Bits, for x in [0, q). The reciprocal is too large by less than
// 2^-35 and the numerator is below 2^23, so the quotient is too large by less than 1/q.
template <unsigned Bits>
GBP_HD u32 compress(i32 x) {
  static_assert(Bits < 12);
  constexpr u64 reciprocal = (u64{1} << 35) / q + 1;
  const u32 numerator = (static_cast<u32>(x) << Bits) + q / 2;
  return static_cast<u32>(numerator * reciprocal >> 35) & ((1U << Bits) - 1);
}

template <unsigned Bits>
GBP_HD u32 decompress(u32 field) {
  // Hidden from the compiler, which would see a choice between two values and might branch.
  if constexpr (Bits == 1) field = ct::barrier(field);
  return (field * q + (1U << (Bits - 1))) >> Bits;
}

template <unsigned Bits, class Group>
GBP_HD void write_compressed(Group group, u8* bytes, const Poly<Group>& f) {
  encode<Bits>(group, bytes, f, [](i32 x) { return compress<Bits>(x); });
}

template <unsigned Bits, class Group>
GBP_HD Poly<Group> read_compressed(Group group, const u8* bytes) {
  return decode<Bits>(group, bytes, [](u32 field) { return decompress<Bits>(field); });
}

}  // namespace gbp::detail::fips203
