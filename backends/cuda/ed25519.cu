#include "gbp/crypto/ed25519.hpp"
#include "gbp/cuda_kernel.cuh"

GBP_CUDA_KERNEL(gbp::detail::eddsa::KeygenKernel);
GBP_CUDA_KERNEL(gbp::detail::eddsa::SignKernel);
GBP_CUDA_KERNEL(gbp::detail::eddsa::VerifyKernel);
