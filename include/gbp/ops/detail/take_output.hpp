#pragma once

#include <cstddef>

#include "gbp/buffer.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail {

// Copies what a kernel says that it wrote, if that has the size it should. Throws std::bad_alloc.
inline Status take_output(Unpacker unpacker, Slice written, std::size_t size, Buffer& into) {
  const auto bytes = unpacker.output(written);
  if (bytes.size() != size) return Status::device_error;
  into = bytes;
  return Status::ok;
}

}  // namespace gbp::detail
