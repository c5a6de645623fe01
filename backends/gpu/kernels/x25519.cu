#include "gbp/crypto/ec/curve25519/x25519.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Four blocks leave a thread 128 registers, the fewest with which neither stage spills. On an H200
// that makes key generation 8% faster than with no cap, and derivation 2%.
template <>
inline constexpr unsigned blocks_per_multiprocessor<curve25519::KeygenStage<1>> = 4;
template <>
inline constexpr unsigned blocks_per_multiprocessor<curve25519::DeriveStage<1>> = 4;

}  // namespace gbp::detail

GBP_GPU_KERNEL(gbp::detail::curve25519::KeygenKernel);
GBP_GPU_KERNEL(gbp::detail::curve25519::DeriveKernel);
