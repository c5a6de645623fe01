#pragma once

#include <cuda_runtime_api.h>

namespace gbp::detail {

// A stream of the current device whose kernels stay off a few of its multiprocessors. Null if the
// driver cannot partition this card, as before CUDA 12.5.
cudaStream_t create_confined_stream(int priority) noexcept;

}  // namespace gbp::detail
