#pragma once

#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

// Makes a stream of the lowest priority on the current device, whose kernels stay off a few of its
// multiprocessors, so that other streams' batches can always start there. Returns false, having
// made nothing, if the driver cannot partition this card, as before CUDA 12.5.
bool create_confined_stream(Stream& stream) noexcept;

}  // namespace gbp::detail
