#include "gbp/crypto/aes.hpp"
#include "gbp/hip_kernel.hpp"

using namespace gbp::detail::fips197;

GBP_HIP_KERNEL(CipherKernel<Mode::ctr>);
GBP_HIP_KERNEL(CipherKernel<Mode::cbc_encrypt>);
GBP_HIP_KERNEL(CipherKernel<Mode::cbc_decrypt>);
GBP_HIP_KERNEL(CipherKernel<Mode::gcm_seal>);
GBP_HIP_KERNEL(CipherKernel<Mode::gcm_open>);
