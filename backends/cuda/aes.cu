#include "gbp/crypto/aes.hpp"
#include "gbp/cuda_kernel.cuh"

using namespace gbp::detail::fips197;

GBP_CUDA_KERNEL(CipherKernel<Mode::ctr>);
GBP_CUDA_KERNEL(CipherKernel<Mode::cbc_encrypt>);
GBP_CUDA_KERNEL(CipherKernel<Mode::cbc_decrypt>);
GBP_CUDA_KERNEL(CipherKernel<Mode::gcm_seal>);
GBP_CUDA_KERNEL(CipherKernel<Mode::gcm_open>);
