#include "gbp/crypto/p256.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::nistp256::KeygenKernel);
GBP_HIP_KERNEL(gbp::detail::nistp256::DeriveKernel);
