#include "gbp/crypto/rsa/rsa.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::pkcs1::PrivateKernel<3072>);
GBP_GPU_KERNEL(gbp::detail::pkcs1::PublicKernel<3072>);
