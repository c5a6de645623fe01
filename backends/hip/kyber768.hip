#include "gbp/crypto/mlkem_kernels.hpp"
#include "gbp/hip_kernel.hpp"

using namespace gbp::detail::fips203;

GBP_HIP_KERNEL(KeygenKernel<Kyber768>);
GBP_HIP_KERNEL(KeygenFromSeedKernel<Kyber768>);
GBP_HIP_KERNEL(EncapsKernel<Kyber768>);
GBP_HIP_KERNEL(DecapsKernel<Kyber768>);
GBP_HIP_KERNEL(DecapsExpandedKernel<Kyber768>);
