#include "gbp/hip_kernel.hpp"

#define GBP_TEST_KERNEL GBP_HIP_KERNEL
#include "gpu_kernels.hpp"
