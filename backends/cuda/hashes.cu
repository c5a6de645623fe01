#include "gbp/crypto/sha3_kernels.hpp"
#include "gbp/crypto/sha_kernels.hpp"
#include "gbp/cuda_kernel.cuh"

GBP_CUDA_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha1>);
GBP_CUDA_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha256>);
GBP_CUDA_KERNEL(gbp::detail::fips180::HashKernel<gbp::detail::fips180::Sha512>);
GBP_CUDA_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha1>);
GBP_CUDA_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha256>);
GBP_CUDA_KERNEL(gbp::detail::fips180::HmacKernel<gbp::detail::fips180::Sha512>);
GBP_CUDA_KERNEL(gbp::detail::sha3::DigestKernel);
GBP_CUDA_KERNEL(gbp::detail::sha3::ShakeKernel);
