// A signature's hints to and from bytes (FIPS 204, Algorithms 20 and 21): the positions of up to
// omega ones, zeros for those that are left, and where each polynomial's positions end.
#pragma once

#include <cstddef>

#include "gbp/crypto/lattice/mldsa/types.hpp"

namespace gbp::detail::fips204 {

// A population count. The compiler's own may call a routine that indexes a table with the secret.
GBP_HD u32 count_ones(u32 word) {
  word -= word >> 1 & 0x55555555;
  word = (word & 0x33333333) + (word >> 2 & 0x33333333);
  return ((word + (word >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

// One bit for each coefficient. All here is constant time.
template <class P>
struct HintBits {
  static constexpr u32 words_each = degree / 32;

  Bytes<P::k * encoded_size<1>, HintBits> bytes;

  // The ones in the first `rows` polynomials.
  [[nodiscard]] GBP_HD u32 count(u32 rows = P::k) const {
    u32 ones = 0;
    GBP_UNROLL_BY(4)
    for (u32 i = 0; i < rows * words_each; ++i) ones += count_ones(word(i));
    return ones;
  }

  // Where one number `rank` is in its polynomial, or zero if there are not so many.
  [[nodiscard]] GBP_HD u32 position_of(u32 rank) const {
    u32 position = 0;
    u32 holder = 0;
    u32 within = ~0U;
    GBP_UNROLL_BY(4)
    for (u32 i = 0; i < P::k * words_each; ++i) {
      const u32 ones = count_ones(word(i));
      const auto is_here = ct::Mask::from_top_bit(~rank & (rank - ones));
      position = is_here.select(i % words_each * 32, position);
      holder = is_here.select(word(i), holder);
      within = is_here.select(rank, within);
      rank -= ones;
    }
    GBP_UNROLL
    for (u32 half = 16; half > 0; half /= 2) {
      const u32 ones = count_ones(holder & ((1U << half) - 1));
      const auto is_lower = ct::Mask::from_top_bit(within - ones);
      position += is_lower.select(0, half);
      holder = is_lower.select(holder, holder >> half);
      within -= is_lower.select(0, ones);
    }
    return position;
  }

  // Requires count() <= omega. It also zeroes the padding that follows a Signature's bytes.
  template <class Group>
  GBP_HD void write(Group group, Signature<P>& signature) const {
    u8* const to = reinterpret_cast<u8*>(&signature) + P::hints_offset;
    group.each([&](int lane) {
      GBP_NO_UNROLL
      for (auto at = static_cast<u32>(lane); at < sizeof signature - P::hints_offset;
           at += Group::width) {
        const u32 rows = at < P::omega + P::k ? at + 1 - P::omega : 0;
        to[at] = static_cast<u8>(at < P::omega ? position_of(at) : count(rows));
      }
    });
    group.sync();
  }

 private:
  [[nodiscard]] GBP_HD u32 word(u32 i) const {
    return load_word<u32>(bytes.data() + std::size_t{4} * i);
  }
};

// The hints of a signature that is being verified, which is public.
template <class P>
class GivenHints {
 public:
  GBP_HD explicit GivenHints(const Signature<P>& signature)
      : bytes_{signature.data() + P::hints_offset} {}

  // A set of hints has one encoding alone, or a signature could be changed and stay valid.
  template <class Group>
  [[nodiscard]] GBP_HD bool are_canonical(Group group) const {
    return 0 == group.ballot([&](int lane) {
      bool wrong = false;
      GBP_NO_UNROLL
      for (auto at = static_cast<u32>(lane); at < P::omega + P::k; at += Group::width) {
        wrong = wrong || !is_canonical(at);
      }
      return wrong;
    });
  }

  // Ones and zeros, on 32 lanes. Requires are_canonical().
  template <class Group>
  [[nodiscard]] GBP_HD Poly<Group> of_row(Group group, u32 row) const {
    static_assert(held_by<Group> == 8);
    return group.each([&](int lane) {
      u32 bits = 0;
      GBP_NO_UNROLL
      for (u32 at = start_of(row); at < start_of(row + 1); ++at) {
        if (bytes_[at] / 8 == lane) bits |= 1U << bytes_[at] % 8;
      }
      Share<Group> hints{};
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 8; ++i) hints[i] = static_cast<i32>(bits >> i & 1);
      return hints;
    });
  }

 private:
  [[nodiscard]] GBP_HD u32 start_of(u32 row) const {
    return row == 0 ? 0 : bytes_[P::omega + row - 1];
  }

  [[nodiscard]] GBP_HD bool is_canonical(u32 at) const {
    if (at >= P::omega) return bytes_[at] >= start_of(at - P::omega) && bytes_[at] <= P::omega;
    if (at >= start_of(P::k)) return bytes_[at] == 0;
    bool starts_row = false;
    GBP_UNROLL
    for (u32 row = 0; row < P::k; ++row) starts_row = starts_row || start_of(row) == at;
    return starts_row || bytes_[at - 1] < bytes_[at];
  }

  const u8* bytes_;
};

}  // namespace gbp::detail::fips204
