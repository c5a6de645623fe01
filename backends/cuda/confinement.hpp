#pragma once

#include <cuda_runtime_api.h>

namespace gbp::detail {

// Makes a stream of the current device whose kernels stay off a few of its multiprocessors, and an
// event that may be recorded on it. False, with neither made, if the driver cannot partition this
// card, as before CUDA 12.5.
bool create_confined_stream(int priority, cudaStream_t& stream, cudaEvent_t& event) noexcept;

}  // namespace gbp::detail
