#include "gbp/crypto/mlkem_kernels.hpp"
#include "gbp/cuda_kernel.cuh"

using namespace gbp::detail::fips203;

GBP_CUDA_KERNEL(KeygenKernel<MlKem<1024>>);
GBP_CUDA_KERNEL(KeygenFromSeedKernel<MlKem<1024>>);
GBP_CUDA_KERNEL(EncapsKernel<MlKem<1024>>);
GBP_CUDA_KERNEL(DecapsKernel<MlKem<1024>>);
GBP_CUDA_KERNEL(DecapsExpandedKernel<MlKem<1024>>);
