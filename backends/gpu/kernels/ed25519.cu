#include "gbp/crypto/ec/curve25519/ed25519.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Three blocks leave a thread 168 registers. With four, these stages spill.
template <>
inline constexpr unsigned blocks_per_multiprocessor<eddsa::SignStage<1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<eddsa::VerifyStage<1>> = 3;

}  // namespace gbp::detail

GBP_GPU_KERNEL(gbp::detail::eddsa::KeygenKernel);
GBP_GPU_KERNEL(gbp::detail::eddsa::SignKernel);
GBP_GPU_KERNEL(gbp::detail::eddsa::VerifyKernel);
