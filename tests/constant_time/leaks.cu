#include "gbp/cuda_kernel.cuh"
#include "leaks.hpp"

GBP_CUDA_KERNEL(gbp::test::LeakByBranch);
GBP_CUDA_KERNEL(gbp::test::LeakByAddress);
