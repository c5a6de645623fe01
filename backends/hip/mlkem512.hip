#include "gbp/crypto/mlkem_kernels.hpp"
#include "gbp/hip_kernel.hpp"

using namespace gbp::detail::fips203;

GBP_HIP_KERNEL(KeygenKernel<MlKem<512>>);
GBP_HIP_KERNEL(KeygenFromSeedKernel<MlKem<512>>);
GBP_HIP_KERNEL(EncapsKernel<MlKem<512>>);
GBP_HIP_KERNEL(DecapsKernel<MlKem<512>>);
GBP_HIP_KERNEL(DecapsExpandedKernel<MlKem<512>>);
