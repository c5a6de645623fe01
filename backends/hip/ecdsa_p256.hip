#include "gbp/crypto/ecdsa_p256.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::nistp256::NonceKernel);
GBP_HIP_KERNEL(gbp::detail::nistp256::SignKernel);
GBP_HIP_KERNEL(gbp::detail::nistp256::VerifyKernel);
