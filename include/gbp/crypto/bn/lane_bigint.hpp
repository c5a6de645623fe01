// Big signed integers, such as RSA's, whose digits are divided among several lanes: their layout,
// and their forms in registers and in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gbp/crypto/util/memory.hpp"

namespace gbp::detail {

// Digits are signed, within 2^29 of zero, and their products are summed in 64-bit columns that
// leave carries for later. A digit is called loose if it may be out of that range by up to 2.
struct Radix30 {
  using Digit = std::int32_t;
  using Word = u32;
  static constexpr int bits = 30;
  static constexpr int products_in_column = 30;  // so many of 2^58, and a carry, fit an i64

  GBP_HD static Digit low_digit(Word word) { return static_cast<Digit>(word << 2) >> 2; }

  GBP_HD static Digit less_half_radix(Word word) {
    GBP_BOUND(word >> bits == 0);
    return static_cast<Digit>(word) - (1 << 29);
  }

  // The low digit of word * factor. The shift is put on `factor`, which is known earlier.
  GBP_HD static Digit low_digit(Word word, Word factor) {
    return static_cast<Digit>(word * ct::barrier(factor << 2)) >> 2;
  }

  GBP_HD static void add_product(i64& sum, Digit a, Digit b) {
#ifdef GBP_PTX
    // This becomes one IMAD.WIDE. From any plainer spelling, ptxas makes the addition separately.
    asm("{.reg .s32 l, h; mov.b64 {l, h}, %0; mad.lo.cc.s32 l, %1, %2, l; madc.hi.s32 h, %1, %2, h;"
        " mov.b64 %0, {l, h};}"
        : "+l"(sum)
        : "r"(a), "r"(b));
#else
    sum += i64{a} * b;
#endif
  }
};

// How a number within 4 * 2^Bits of zero is divided among `Lanes` lanes. Each has a run of
// consecutive digits, the first lane the lowest, and only its first digit is loose. A group that
// has more lanes than that holds several numbers at once.
template <int Bits, int Lanes>
struct LaneLayout {
  static constexpr int bits = Bits;
  static constexpr int lanes = Lanes;
  static constexpr int spare_bits = 8;  // so that no product needs a subtraction
  static constexpr int all_digits = (Bits + spare_bits + Radix30::bits - 1) / Radix30::bits;
  static constexpr std::size_t size = (all_digits + Lanes - 1) / Lanes;  // digits in a lane
  static constexpr int used_lanes = (all_digits + size - 1) / size;
  static constexpr u32 r_bits = used_lanes * size * Radix30::bits;  // Montgomery's R is 2^r_bits
  static_assert(Lanes >= 2 && size >= 2 && 2 * size <= Radix30::products_in_column);

  using Digits = std::array<Radix30::Digit, size>;
  using Columns = std::array<i64, size>;  // digits whose carries are not yet made

  // A lane's place: its index among the lanes that hold the same number.
  GBP_HD static int place(int lane) { return lane & (Lanes - 1); }
  // The lane at a place in the same number. Places wrap around.
  GBP_HD static int lane_at(int lane, int to) { return lane - place(lane) + place(to); }

  // Turns columns into digits. A lane's carry is added to the next lane's first digit, which makes
  // that digit loose, and goes no further. Requires the carry to be at most 2, as it is from a
  // product, a sum or unsigned digits. A number's last lane has none.
  template <class Group>
  GBP_HD static PerLane<Group, Digits> carry(Group group, const PerLane<Group, Columns>& columns) {
    PerLane<Group, Digits> digits{};
    const auto out = group.each([&](int lane) {
      i64 carried = 0;
      GBP_UNROLL
      for (std::size_t i = 0; i < size; ++i) {
        const i64 sum = columns[lane][i] + carried;
        digits[lane][i] = Radix30::low_digit(static_cast<Radix30::Word>(sum));
        carried = (sum + (i64{1} << (Radix30::bits - 1))) >> Radix30::bits;
      }
      GBP_BOUND(-2 <= carried && carried <= 2);
      return static_cast<std::int32_t>(carried);
    });
    const auto in = group.shuffle(out, [](int lane) { return lane_at(lane, lane - 1); });
    group.each([&](int lane) { digits[lane][0] += in[lane]; });
    return digits;
  }

  // Gives each lane the columns column(lane, 0), column(lane, 1) and so on.
  template <class Group>
  GBP_HD static PerLane<Group, Columns> columns_of(Group group, auto column) {
    return group.each([&](int lane) {
      Columns columns{};
      GBP_UNROLL
      for (std::size_t i = 0; i < size; ++i) columns[i] = column(lane, i);
      return columns;
    });
  }
};

// A number in registers.
template <class S, class Group>
using LaneDigits = PerLane<Group, typename S::Digits>;

// A number in memory. The lanes' chunks are interleaved, so that their accesses coalesce. A lane
// reads only what it wrote itself, and so needs no sync. If a group holds several numbers, each of
// them reads the same value and must write the same value. write() then syncs first, so that all
// lanes have finished with the old one.
template <class S>
class LaneBigInt {
  static constexpr std::size_t chunks = (sizeof(typename S::Digits) - 1) / sizeof(Chunk) + 1;

 public:
  using Share = std::array<Chunk, chunks>;

  [[nodiscard]] GBP_HD Share share_of(int lane) const {
    Share share{};
    GBP_UNROLL
    for (std::size_t i = 0; i < chunks; ++i) share[i] = chunks_[i][index(lane)];
    return share;
  }

  GBP_HD static typename S::Digits digits_of(const Share& share) {
    typename S::Digits digits{};
    __builtin_memcpy(&digits, &share, sizeof digits);
    return digits;
  }

  template <class Group>
  [[nodiscard]] GBP_HD LaneDigits<S, Group> read(Group group) const {
    return group.each([&](int lane) { return digits_of(share_of(lane)); });
  }

  template <class Group>
  GBP_HD void write(Group group, const LaneDigits<S, Group>& digits) {
    if constexpr (Group::width > S::lanes) group.sync();
    group.each([&](int lane) {
      Share share{};
      __builtin_memcpy(&share, &digits[lane], sizeof digits[lane]);
      GBP_UNROLL
      for (std::size_t i = 0; i < chunks; ++i) chunks_[i][index(lane)] = share[i];
    });
  }

 private:
  GBP_HD static std::size_t index(int lane) { return static_cast<std::size_t>(S::place(lane)); }

  std::array<std::array<Chunk, S::lanes>, chunks> chunks_;
};

}  // namespace gbp::detail
