#include "gbp/crypto/ec/nist/ecdsa.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Three blocks leave a thread 168 registers. With four, these stages spill.
template <>
inline constexpr unsigned blocks_per_multiprocessor<nistp256::NonceStage<1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nistp256::SignStage<1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nistp256::VerifyDigestStage<1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nistp256::VerifyKeyStage<1>> = 3;

}  // namespace gbp::detail

GBP_GPU_KERNEL(gbp::detail::nistp256::NonceKernel);
GBP_GPU_KERNEL(gbp::detail::nistp256::SignKernel);
GBP_GPU_KERNEL(gbp::detail::nistp256::VerifyKernel);
