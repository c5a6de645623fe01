#include "gbp/crypto/rsa_kernels.hpp"
#include "gbp/cuda_kernel.cuh"

GBP_CUDA_KERNEL(gbp::detail::pkcs1::PrivateKernel<3072>);
GBP_CUDA_KERNEL(gbp::detail::pkcs1::PublicKernel<3072>);
