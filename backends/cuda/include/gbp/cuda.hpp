// The back end for NVIDIA cards. Any C++ compiler reads this; link with gbp::cuda.
#pragma once

#include "gbp/detail/cuda_runtime.hpp"
#include "gbp/gpu.hpp"

namespace gbp {

using Cuda = Gpu<detail::CudaRuntime>;

}  // namespace gbp
