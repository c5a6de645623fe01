#include "gbp/crypto/p256.hpp"
#include "gbp/cuda_kernel.cuh"

GBP_CUDA_KERNEL(gbp::detail::nistp256::KeygenKernel);
GBP_CUDA_KERNEL(gbp::detail::nistp256::DeriveKernel);
