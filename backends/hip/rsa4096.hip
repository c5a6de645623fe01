#include "gbp/crypto/rsa_kernels.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::pkcs1::PrivateKernel<4096>);
GBP_HIP_KERNEL(gbp::detail::pkcs1::PublicKernel<4096>);
