#include "gbp/crypto/x25519.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::curve25519::KeygenKernel);
GBP_HIP_KERNEL(gbp::detail::curve25519::DeriveKernel);
