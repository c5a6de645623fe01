#include "gbp/hip_kernel.hpp"
#include "sha3_kernel.hpp"

GBP_HIP_KERNEL(gbp::test::Sha3Kernel);
