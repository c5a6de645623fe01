#include "gbp/crypto/mldsa_kernels.hpp"
#include "gbp/hip_kernel.hpp"

using namespace gbp::detail::fips204;

GBP_HIP_KERNEL(KeygenKernel<MlDsa<87>>);
GBP_HIP_KERNEL(KeygenFromSeedKernel<MlDsa<87>>);
GBP_HIP_KERNEL(SignKernel<MlDsa<87>>);
GBP_HIP_KERNEL(VerifyKernel<MlDsa<87>>);
