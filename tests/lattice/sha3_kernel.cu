#include "gbp/gpu_kernel.cuh"
#include "sha3_kernel.hpp"

GBP_GPU_KERNEL(gbp::test::Sha3Kernel);
