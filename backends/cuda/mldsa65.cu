#include "mldsa_tuning.cuh"

using namespace gbp::detail::fips204;

GBP_CUDA_KERNEL(KeygenKernel<MlDsa<65>>);
GBP_CUDA_KERNEL(KeygenFromSeedKernel<MlDsa<65>>);
GBP_CUDA_KERNEL(SignKernel<MlDsa<65>>);
GBP_CUDA_KERNEL(VerifyKernel<MlDsa<65>>);
