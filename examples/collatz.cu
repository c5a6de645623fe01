#include <gbp/gpu_kernel.cuh>

#include "collatz_kernel.hpp"

GBP_GPU_KERNEL(CollatzKernel);
