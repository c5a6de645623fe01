#include "gbp/crypto/lattice/mlkem/kernels.hpp"
#include "gbp/gpu_kernel.cuh"

using namespace gbp::detail::fips203;

GBP_GPU_KERNEL(KeygenKernel<Kyber768>);
GBP_GPU_KERNEL(KeygenFromSeedKernel<Kyber768>);
GBP_GPU_KERNEL(EncapsKernel<Kyber768>);
GBP_GPU_KERNEL(DecapsKernel<Kyber768>);
GBP_GPU_KERNEL(DecapsExpandedKernel<Kyber768>);
