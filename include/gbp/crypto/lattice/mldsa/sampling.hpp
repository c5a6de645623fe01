// Polynomials from seeds (FIPS 204, section 7.3).
#pragma once

#include <array>
#include <cstddef>

#include "gbp/crypto/lattice/mldsa/ring.hpp"

namespace gbp::detail::fips204 {

using H = fips202::Shake<256>;

// RejNTTPoly (Algorithm 30) for A[row, column], on one lane. It gathers a whole chunk before it
// writes, as a GPU's lanes each write to a line of their own, and so pay for each store in full.
GBP_HD_CALLED void sample_uniform_vartime(Stored* entry, const u8* rho, u32 row, u32 column) {
  keccak::Whole state = matrix_sponge(rho, row, column);
  Chunk latest{};
  u32 count = 0;
  GBP_NO_UNROLL
  while (count < degree) {
    keccak::permute(state);
    GBP_UNROLL
    for (unsigned at = 0; at < 2 * MatrixXof::rate; at += 6) {
      Octet<24> octet;
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 6; ++i) octet.words[i] = half_word(state, at + i);
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 8; ++i) {
        const u32 candidate = octet.get(i) & 0x7fffff;
        const bool keep = candidate < q;
        const auto [oldest, a, b, c] = latest.words;
        latest.words = {keep ? a : oldest, keep ? b : a, keep ? c : b, keep ? candidate : c};
        if (count % 4 == 3 && count < degree) store_word(&entry->chunks[count / 4], latest);
        count += keep ? 1 : 0;
      }
    }
  }
}

// On one lane.
template <class P>
GBP_HD void sample_matrix_vartime(Matrix<P>& matrix, const u8* rho, unsigned entry) {
  const unsigned row = entry / P::l;
  const unsigned column = entry % P::l;
  sample_uniform_vartime(&matrix[row][column], rho, row, column);
}

// H of a 64-byte seed and an index below 2^16, before its first permutation.
GBP_HD keccak::Whole secret_sponge(const u8* seed, u32 index) {
  keccak::Whole state{};
  GBP_UNROLL
  for (std::size_t i = 0; i < 8; ++i) state[i] = load_word<u64>(seed + 8 * i);
  state[8] = fips202::last_word<H>({index, 2});
  state[H::rate - 1] = fips202::last_padding_bit;
  return state;
}

// The bytes of one polynomial of ExpandMask (Algorithm 34), on one lane.
template <std::size_t Size>
GBP_HD_CALLED void sample_mask(u8* bytes, const u8* seed, u32 index) {
  constexpr std::size_t in_last = Size / 8 % H::rate;
  static_assert(in_last != 0);
  keccak::Whole state = secret_sponge(seed, index);
  const auto write = [&](std::size_t first, std::size_t end) {
    GBP_UNROLL
    for (std::size_t i = first; i < end; ++i) store_word(bytes + 8 * i, state[i]);
  };
  GBP_NO_UNROLL
  for (std::size_t whole = Size / 8 / H::rate;; --whole, bytes += std::size_t{8} * H::rate) {
    keccak::permute(state);
    write(0, in_last);
    if (whole == 0) return;
    write(in_last, H::rate);
  }
}

// The half-bytes that RejBoundedPoly keeps, and room for those that it does not need.
struct alignas(16) HalfBytes {
  static constexpr u32 spare = degree / 8;
  std::array<u32, spare + 1> words;
};

// RejBoundedPoly (Algorithm 31) of a 64-byte secret seed, on one lane. Which half-bytes it throws
// away becomes public: they are independent of those that it keeps. It always takes two blocks, and
// a third for about one polynomial in 100,000 if Eta is 4.
template <i32 Eta>
GBP_HD_CALLED void sample_bounded(HalfBytes* kept, const u8* seed, u32 index) {
  constexpr u32 limit = Eta == 2 ? 15 : 9;
  constexpr u32 in_each = 0x11111111;
  keccak::Whole state = secret_sponge(seed, index);
  u32 begun = 0;  // the word that is being filled
  u32 count = 0;
  GBP_NO_UNROLL
  for (unsigned block = 0; block < 2 || count < degree; ++block) {
    keccak::permute(state);
    GBP_UNROLL
    for (unsigned at = 0; at < 2 * H::rate; ++at) {
      const u32 eight = half_word(state, at);
      const u32 too_high =
          ct::declassify(((eight & 7 * in_each) + (16 - limit) * in_each) & eight & 8 * in_each);
      const u32 before = count;
      u32 fresh = 0;
      GBP_UNROLL_EVERYWHERE
      for (int shift = 28; shift >= 0; shift -= 4) {
        const bool keep = (too_high >> shift & 8) == 0;
        fresh = keep ? fresh << 4 | (eight >> shift & 15) : fresh;
        count += keep ? 1 : 0;
      }
      const u64 joined = begun | u64{fresh} << before % 8 * 4;
      kept->words[before < degree ? before / 8 : HalfBytes::spare] = static_cast<u32>(joined);
      begun = static_cast<u32>(count / 8 == before / 8 ? joined : joined >> 32);
    }
  }
}

// CoeffFromHalfByte (Algorithm 15) of each.
template <i32 Eta, class Group>
GBP_HD Poly<Group> read_bounded(Group group, const HalfBytes& kept) {
  return decode<4>(group, reinterpret_cast<const u8*>(kept.words.data()), [](u32 half_byte) {
    const u32 fives = Eta == 2 ? half_byte * 13 >> 6 : 0;
    return Eta - static_cast<i32>(half_byte - 5 * fives);
  });
}

// The shuffle in SampleInBall (Algorithm 29), on 32 lanes and in constant time. Its tau ones start
// in the last places, and each step swaps two places. So a lane need only follow two of the ones.
template <class P, class Group>
class Ball {
 public:
  static_assert(Group::width == 32 && P::tau <= 64);

  GBP_HD explicit Ball(Group group)
      : group_{group}, places_{group.each([](int lane) {
          const u32 first = degree - P::tau + static_cast<u32>(lane);
          return std::array{first, first + 32};
        })} {}

  [[nodiscard]] GBP_HD ct::Mask is_done() const { return ct::Mask::is_zero(i_ ^ degree); }

  GBP_HD void offer(u32 j) {
    const ct::Mask takes = ct::Mask::from_top_bit((j - i_ - 1) & (i_ - degree));
    const u32 change = takes.select(i_ ^ j, 0);
    group_.each([&](int lane) {
      GBP_UNROLL_EVERYWHERE
      for (u32& place : places_[lane]) {
        place ^= ct::Mask::from_top_bit((place ^ i_) * (place ^ j) - 1).select(change, 0);
      }
    });
    i_ -= takes.bits();
  }

  // Bit t of `signs` makes the t-th one negative.
  [[nodiscard]] GBP_HD Poly<Group> with_signs(u64 signs) const {
    auto fields = group_.each([](int /*lane*/) { return u32{0}; });  // two signed bits for each
    GBP_UNROLL
    for (unsigned half = 0; half < 2; ++half) {
      const auto places = group_.each([&](int lane) { return places_[lane][half]; });
      GBP_UNROLL_BY(4)
      for (unsigned t = 32 * half; t < (half == 0 ? 32 : P::tau); ++t) {
        const u32 place = group_.broadcast(places, static_cast<int>(t % 32));
        const u32 field = (1 | (static_cast<u32>(signs >> t) & 1) << 1) << place % 8 * 2;
        group_.each([&](int lane) {
          const u32 distance = place / 8 ^ static_cast<u32>(lane);
          fields[lane] |= ct::Mask::from_top_bit(distance - 1).select(field, 0);
        });
      }
    }
    return group_.each([&](int lane) {
      Share<Group> c{};
      GBP_UNROLL_EVERYWHERE
      for (unsigned i = 0; i < 8; ++i) c[i] = static_cast<i32>(fields[lane] << (30 - 2 * i)) >> 30;
      return c;
    });
  }

 private:
  Group group_;
  PerLane<Group, std::array<u32, 2>> places_;
  u32 i_ = degree - P::tau;
};

// SampleInBall of the commitment's hash, on 32 lanes. The number of 8-byte words that it takes
// becomes public. That depends on bytes which it throws away, and not on the challenge.
template <class P, class Group>
GBP_HD Poly<Group> sample_in_ball(Group group, const u8* seed) {
  constexpr u32 words = P::z_offset / 8;
  const fips202::Padded input{seed, nullptr, words, words, fips202::last_word<H>({})};
  auto state = group.each([&](int lane) {
    return input[static_cast<u32>(lane)] ^ (lane == H::rate - 1 ? fips202::last_padding_bit : 0);
  });
  Ball<P, Group> ball{group};
  u64 signs = 0;
  GBP_NO_UNROLL
  for (unsigned at = 0; !ball.is_done().declassify(); ++at) {
    if (at % H::rate == 0) keccak::permute(group, state);
    const u64 word = group.broadcast(state, static_cast<int>(at % H::rate));
    if (at == 0) {
      signs = word;
      continue;
    }
    GBP_UNROLL
    for (unsigned byte = 0; byte < 8; ++byte) ball.offer(static_cast<u8>(word >> 8 * byte));
  }
  return ball.with_signs(signs);
}

}  // namespace gbp::detail::fips204
