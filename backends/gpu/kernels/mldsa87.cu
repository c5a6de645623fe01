#include "mldsa_tuning.cuh"

using namespace gbp::detail::fips204;

GBP_GPU_KERNEL(KeygenKernel<MlDsa<87>>);
GBP_GPU_KERNEL(KeygenFromSeedKernel<MlDsa<87>>);
GBP_GPU_KERNEL(SignKernel<MlDsa<87>>);
GBP_GPU_KERNEL(VerifyKernel<MlDsa<87>>);
