#include "gbp/crypto/mlkem_kernels.hpp"
#include "gbp/hip_kernel.hpp"

using namespace gbp::detail::fips203;

GBP_HIP_KERNEL(KeygenKernel<MlKem<768>>);
GBP_HIP_KERNEL(KeygenFromSeedKernel<MlKem<768>>);
GBP_HIP_KERNEL(EncapsKernel<MlKem<768>>);
GBP_HIP_KERNEL(DecapsKernel<MlKem<768>>);
GBP_HIP_KERNEL(DecapsExpandedKernel<MlKem<768>>);
