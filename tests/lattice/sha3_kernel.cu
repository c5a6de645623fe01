#include "gbp/cuda_kernel.cuh"
#include "sha3_kernel.hpp"

GBP_CUDA_KERNEL(gbp::test::Sha3Kernel);
