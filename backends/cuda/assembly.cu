#include "gbp/cuda_kernel.cuh"
#include "gbp/detail/assembly.hpp"

GBP_CUDA_KERNEL(gbp::detail::AssembleKernel);
GBP_CUDA_KERNEL(gbp::detail::SettleKernel);
