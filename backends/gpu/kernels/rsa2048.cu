#include "gbp/crypto/rsa/rsa.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::pkcs1::PrivateKernel<2048>);
GBP_GPU_KERNEL(gbp::detail::pkcs1::PublicKernel<2048>);
