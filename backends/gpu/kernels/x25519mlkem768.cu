#include "gbp/crypto/hybrid/x25519mlkem768.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::hybrid::EncapsKernel);
