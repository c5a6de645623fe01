#include "gbp/crypto/mldsa_kernels.hpp"
#include "gbp/hip_kernel.hpp"

using namespace gbp::detail::fips204;

GBP_HIP_KERNEL(KeygenKernel<MlDsa<44>>);
GBP_HIP_KERNEL(KeygenFromSeedKernel<MlDsa<44>>);
GBP_HIP_KERNEL(SignKernel<MlDsa<44>>);
GBP_HIP_KERNEL(VerifyKernel<MlDsa<44>>);
