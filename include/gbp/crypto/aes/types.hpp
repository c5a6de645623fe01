// The records that AES kernels read.
#pragma once

#include <cstdint>

#include "gbp/base/record.hpp"

namespace gbp::aes {

// A message for CTR or CBC that is on the card already. The result goes to the start of `output`,
// which may be where `input` starts. Any other overlap with what is read is `invalid_input`.
struct DeviceMessage {
  Slice key{};  // these three are in the call's input
  Slice iv{};
  Slice input{};
  Slice output{};  // in the call's output
};

// The same for GCM. The tag follows the ciphertext: in `output` to seal, and in `input` to open.
struct DeviceGcmMessage {
  Slice key{};
  Slice iv{};
  Slice input{};
  Slice output{};
  Slice associated_data{};  // in the call's input
  std::uint32_t tag_size = 16;
};

}  // namespace gbp::aes
