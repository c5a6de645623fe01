#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/crypto/ec/nist/p384.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::nist::KeygenKernel<gbp::detail::nist::P384>);
GBP_GPU_KERNEL(gbp::detail::nist::DeriveKernel<gbp::detail::nist::P384>);
GBP_GPU_KERNEL(gbp::detail::nist::NonceKernel<gbp::detail::nist::P384>);
GBP_GPU_KERNEL(gbp::detail::nist::SignKernel<gbp::detail::nist::P384>);
GBP_GPU_KERNEL(gbp::detail::nist::VerifyKernel<gbp::detail::nist::P384>);
