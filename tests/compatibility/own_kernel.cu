#include <gbp/gpu_kernel.cuh>

#include "own_kernel.hpp"

GBP_GPU_KERNEL(Scale<int, 3>);
