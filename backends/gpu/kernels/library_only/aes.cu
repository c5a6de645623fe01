#include "gbp/crypto/aes/kernels.hpp"
#include "gbp/gpu_kernel.cuh"

using namespace gbp::detail::fips197;

GBP_GPU_KERNEL(CipherKernel<Mode::ctr>);
GBP_GPU_KERNEL(CipherKernel<Mode::cbc_encrypt>);
GBP_GPU_KERNEL(CipherKernel<Mode::cbc_decrypt>);
GBP_GPU_KERNEL(CipherKernel<Mode::gcm_seal>);
GBP_GPU_KERNEL(CipherKernel<Mode::gcm_open>);
