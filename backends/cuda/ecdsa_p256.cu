#include "gbp/crypto/ecdsa_p256.hpp"
#include "gbp/cuda_kernel.cuh"

GBP_CUDA_KERNEL(gbp::detail::nistp256::NonceKernel);
GBP_CUDA_KERNEL(gbp::detail::nistp256::SignKernel);
GBP_CUDA_KERNEL(gbp::detail::nistp256::VerifyKernel);
