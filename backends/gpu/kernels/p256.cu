#include "gbp/crypto/ec/nist/ecdh.hpp"
#include "gbp/crypto/ec/nist/p256.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Three blocks leave a thread 168 registers. With four, these stages spill.
template <>
inline constexpr unsigned blocks_per_multiprocessor<nist::KeygenStage<nist::P256, 1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nist::DeriveStage<nist::P256, 1>> = 3;

}  // namespace gbp::detail

GBP_GPU_KERNEL(gbp::detail::nist::KeygenKernel<gbp::detail::nist::P256>);
GBP_GPU_KERNEL(gbp::detail::nist::DeriveKernel<gbp::detail::nist::P256>);
