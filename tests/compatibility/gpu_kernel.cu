#include <gbp/gpu_kernel.cuh>

#include "gpu_kernel.hpp"

GBP_GPU_KERNEL(Scale<int, 3>);
