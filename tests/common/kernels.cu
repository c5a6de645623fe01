#include "gbp/cuda_kernel.cuh"

#define GBP_TEST_KERNEL GBP_CUDA_KERNEL
#include "gpu_kernels.hpp"
