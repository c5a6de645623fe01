// Compiled, not run: between them these use all that a kernel may.
#include "gbp/hip_kernel.hpp"
#include "kernels.hpp"

GBP_HIP_KERNEL(gbp::test::LanesKernel);
GBP_HIP_KERNEL(gbp::test::StagedKernel);
GBP_HIP_KERNEL(gbp::test::PartsKernel);
GBP_HIP_KERNEL(gbp::test::ReverseKernel);
