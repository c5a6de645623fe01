#include "gbp/crypto/mlkem_kernels.hpp"
#include "gbp/cuda_kernel.cuh"

using namespace gbp::detail::fips203;

GBP_CUDA_KERNEL(KeygenKernel<MlKem<512>>);
GBP_CUDA_KERNEL(KeygenFromSeedKernel<MlKem<512>>);
GBP_CUDA_KERNEL(EncapsKernel<MlKem<512>>);
GBP_CUDA_KERNEL(DecapsKernel<MlKem<512>>);
GBP_CUDA_KERNEL(DecapsExpandedKernel<MlKem<512>>);
