#pragma once

#include <cstddef>

#include "gbp/buffer.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail {

// Copies a kernel's output from the arena. Output of an unexpected size is `device_error`. Throws
// std::bad_alloc.
inline Status take_output(Unpacker unpacker, Slice written, std::size_t size, Buffer& into) {
  const auto bytes = unpacker.output(written);
  if (bytes.size() != size) return Status::device_error;
  into = bytes;
  return Status::ok;
}

}  // namespace gbp::detail
