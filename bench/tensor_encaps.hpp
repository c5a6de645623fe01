#pragma once

#include "gbp/cuda.hpp"

namespace gbp::bench {

// Like BareLaunch::enqueue for mlkem::Encaps<768>'s kernel, but with its transforms on tensor
// cores.
Status enqueue_tensor_encaps(Cuda& gpu, const detail::Batch& batch, void* stream);

}  // namespace gbp::bench
