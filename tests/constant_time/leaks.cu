#include "gbp/gpu_kernel.cuh"
#include "leaks.hpp"

GBP_GPU_KERNEL(gbp::test::LeakByBranch);
GBP_GPU_KERNEL(gbp::test::LeakByAddress);
