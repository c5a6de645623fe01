#include "gbp/crypto/ed25519.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::eddsa::KeygenKernel);
GBP_HIP_KERNEL(gbp::detail::eddsa::SignKernel);
GBP_HIP_KERNEL(gbp::detail::eddsa::VerifyKernel);
