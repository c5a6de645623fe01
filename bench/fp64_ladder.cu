#include "fp64_ladder.hpp"
#include "gbp/gpu_kernel.cuh"

namespace gbp::detail {

// Three blocks leave a thread 168 registers. A few words spill, but none inside a ladder step.
template <unsigned Fifths>
inline constexpr unsigned blocks_per_multiprocessor<bench::fp64::DeriveStage<Fifths>> = 3;

}  // namespace gbp::detail

GBP_GPU_KERNEL(gbp::bench::fp64::DeriveKernel<2>);
GBP_GPU_KERNEL(gbp::bench::fp64::DeriveKernel<5>);
