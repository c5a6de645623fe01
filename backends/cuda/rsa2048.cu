#include "gbp/crypto/rsa_kernels.hpp"
#include "gbp/cuda_kernel.cuh"

GBP_CUDA_KERNEL(gbp::detail::pkcs1::PrivateKernel<2048>);
GBP_CUDA_KERNEL(gbp::detail::pkcs1::PublicKernel<2048>);
