#include "gbp/crypto/sha3_kernels.hpp"
#include "gbp/crypto/sha_kernels.hpp"
#include "gbp/hip_kernel.hpp"

GBP_HIP_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha1>);
GBP_HIP_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha256>);
GBP_HIP_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha512>);
GBP_HIP_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha1>);
GBP_HIP_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha256>);
GBP_HIP_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha512>);
GBP_HIP_KERNEL(gbp::detail::sha3::DigestKernel);
GBP_HIP_KERNEL(gbp::detail::sha3::ShakeKernel);
