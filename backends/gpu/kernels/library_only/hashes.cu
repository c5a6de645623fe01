#include "gbp/crypto/hash/sha3_kernels.hpp"
#include "gbp/crypto/hash/sha_kernels.hpp"
#include "gbp/gpu_kernel.cuh"

GBP_GPU_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha1>);
GBP_GPU_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha256>);
GBP_GPU_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha512>);
GBP_GPU_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha1>);
GBP_GPU_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha256>);
GBP_GPU_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha512>);
GBP_GPU_KERNEL(gbp::detail::fips202::DigestKernel);
GBP_GPU_KERNEL(gbp::detail::fips202::ShakeKernel);
