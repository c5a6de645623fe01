#include "gbp/detail/assembly.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::AssembleKernel);
GBP_HIP_KERNEL(gbp::detail::SettleKernel);
