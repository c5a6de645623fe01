#include <gbp/cuda_kernel.cuh>

#include "collatz_kernel.hpp"

GBP_CUDA_KERNEL(CollatzKernel);
