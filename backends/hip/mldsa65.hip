#include "gbp/crypto/mldsa_kernels.hpp"
#include "gbp/hip_kernel.hpp"

using namespace gbp::detail::fips204;

GBP_HIP_KERNEL(KeygenKernel<MlDsa<65>>);
GBP_HIP_KERNEL(KeygenFromSeedKernel<MlDsa<65>>);
GBP_HIP_KERNEL(SignKernel<MlDsa<65>>);
GBP_HIP_KERNEL(VerifyKernel<MlDsa<65>>);
