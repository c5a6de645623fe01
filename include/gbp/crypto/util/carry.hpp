// Carry chains over 32-bit limbs, in PTX and as a portable twin for the host and HIP.
//
// The PTX form keeps its carry in the thread's one flag, so finish a chain before starting another.
// `started_` is known at compile time once the caller's loop is unrolled.
#pragma once

#include <cstdint>

#include "gbp/base/config.hpp"

namespace gbp::detail {

using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

#ifdef GBP_PTX

// (high, low) = a * b, as one instruction. ptxas would make two of a multiply_add onto zeros.
GBP_HD void multiply(u32& low, u32& high, u32 a, u32 b) {
  asm("{.reg .u64 t; mul.wide.u32 t, %2, %3; mov.b64 {%0, %1}, t;}"
      : "=r"(low), "=r"(high)
      : "r"(a), "r"(b));
}

class AddChain {
 public:
  GBP_HD u32 add(u32 a, u32 b) {
    u32 sum;
    if (started_) {
      asm volatile("addc.cc.u32 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
    } else {
      asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
    }
    started_ = true;
    return sum;
  }

  // The assembler fuses each pair into one IMAD.WIDE.
  GBP_HD void multiply_add(u32& low, u32& high, u32 a, u32 b) {
    if (started_) {
      asm volatile("madc.lo.cc.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(a), "r"(b));
    } else {
      asm volatile("mad.lo.cc.u32 %0, %1, %2, %0;" : "+r"(low) : "r"(a), "r"(b));
    }
    asm volatile("madc.hi.cc.u32 %0, %1, %2, %0;" : "+r"(high) : "r"(a), "r"(b));
    started_ = true;
  }

 private:
  bool started_ = false;
};

class SubtractChain {
 public:
  GBP_HD u32 subtract(u32 a, u32 b) {
    u32 difference;
    if (started_) {
      asm volatile("subc.cc.u32 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
    } else {
      asm volatile("sub.cc.u32 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
    }
    started_ = true;
    return difference;
  }

 private:
  bool started_ = false;
};

#else

// (high, low) = a * b.
GBP_HD void multiply(u32& low, u32& high, u32 a, u32 b) {
  const u64 product = u64{a} * b;
  low = static_cast<u32>(product);
  high = static_cast<u32>(product >> 32);
}

// Each call takes the carry of the call before it; add(0, 0) reads that carry as 0 or 1.
class AddChain {
 public:
  GBP_HD u32 add(u32 a, u32 b) {
    const u64 sum = u64{a} + b + carry_;
    carry_ = static_cast<u32>(sum >> 32);
    return static_cast<u32>(sum);
  }

  // (high, low) += a * b.
  GBP_HD void multiply_add(u32& low, u32& high, u32 a, u32 b) {
    const u64 lower = u64{a} * b + low + carry_;  // at most (2^32 - 1)^2 + 2^32
    const u64 upper = (lower >> 32) + high;
    low = static_cast<u32>(lower);
    high = static_cast<u32>(upper);
    carry_ = static_cast<u32>(upper >> 32);
  }

 private:
  u32 carry_ = 0;
};

// Each call takes the borrow of the call before it; subtract(0, 0) reads it as 0 or all ones.
class SubtractChain {
 public:
  GBP_HD u32 subtract(u32 a, u32 b) {
    const u64 difference = u64{a} - b - borrow_;
    borrow_ = static_cast<u32>(difference >> 63);
    return static_cast<u32>(difference);
  }

 private:
  u32 borrow_ = 0;
};

#endif

}  // namespace gbp::detail
