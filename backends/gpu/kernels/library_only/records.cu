#include "gbp/detail/device_span/record_kernels.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::BuildRecordsKernel);
GBP_GPU_KERNEL(gbp::detail::FinalizeKernel);
