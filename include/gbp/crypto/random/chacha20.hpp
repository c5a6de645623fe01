// An item's random bits as a number. gbp/base/random.hpp has the generator.
#pragma once

#include "gbp/base/random.hpp"
#include "gbp/crypto/bn/uint.hpp"

namespace gbp::detail {

GBP_HD U512 expand(const Draw& draw, u32 block = 0) {
  return __builtin_bit_cast(U512, chacha_block(chacha_start(draw, block)));
}

}  // namespace gbp::detail
