#include "gbp/crypto/lattice/mlkem/kernels.hpp"
#include "gbp/gpu_kernel.cuh"

using namespace gbp::detail::fips203;

GBP_GPU_KERNEL(KeygenKernel<MlKem<512>>);
GBP_GPU_KERNEL(KeygenFromSeedKernel<MlKem<512>>);
GBP_GPU_KERNEL(EncapsKernel<MlKem<512>>);
GBP_GPU_KERNEL(DecapsKernel<MlKem<512>>);
GBP_GPU_KERNEL(DecapsExpandedKernel<MlKem<512>>);
