#include "gbp/crypto/mlkem_kernels.hpp"
#include "gbp/cuda_kernel.cuh"

using namespace gbp::detail::fips203;

GBP_CUDA_KERNEL(KeygenKernel<Kyber768>);
GBP_CUDA_KERNEL(KeygenFromSeedKernel<Kyber768>);
GBP_CUDA_KERNEL(EncapsKernel<Kyber768>);
GBP_CUDA_KERNEL(DecapsKernel<Kyber768>);
GBP_CUDA_KERNEL(DecapsExpandedKernel<Kyber768>);
