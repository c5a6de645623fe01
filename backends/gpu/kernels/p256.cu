#include "gbp/crypto/ec/nist/ecdh.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Three blocks leave a thread 168 registers. With four, these stages spill.
template <>
inline constexpr unsigned blocks_per_multiprocessor<nistp256::KeygenStage<1>> = 3;
template <>
inline constexpr unsigned blocks_per_multiprocessor<nistp256::DeriveStage<1>> = 3;

}  // namespace gbp::detail

GBP_GPU_KERNEL(gbp::detail::nistp256::KeygenKernel);
GBP_GPU_KERNEL(gbp::detail::nistp256::DeriveKernel);
