#include "gbp/crypto/rsa/rsa.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::pkcs1::PrivateKernel<4096>);
GBP_GPU_KERNEL(gbp::detail::pkcs1::PublicKernel<4096>);
