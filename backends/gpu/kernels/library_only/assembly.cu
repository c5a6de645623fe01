#include "gbp/detail/assembly_kernels.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::AssembleKernel);
GBP_GPU_KERNEL(gbp::detail::SettleKernel);
