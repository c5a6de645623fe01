#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/crypto/ec/nist/p256.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Three blocks leave a thread 168 registers. With four, these stages spill.
template <>
inline constexpr unsigned blocks_per_multiprocessor<nist::NonceStage<nist::P256, 1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nist::SignStage<nist::P256, 1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nist::VerifyDigestStage<nist::P256, 1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nist::VerifyKeyStage<nist::P256, 1>> = 3;

}  // namespace gbp::detail

GBP_GPU_KERNEL(gbp::detail::nist::NonceKernel<gbp::detail::nist::P256>);
GBP_GPU_KERNEL(gbp::detail::nist::SignKernel<gbp::detail::nist::P256>);
GBP_GPU_KERNEL(gbp::detail::nist::VerifyKernel<gbp::detail::nist::P256>);
