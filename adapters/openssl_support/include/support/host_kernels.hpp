// The built-in kernels' CPU forms take minutes to compile. A file that includes this before it uses
// a dispatcher leaves them to the library gbp_host_kernels.
#pragma once

#include "gbp/host.hpp"
#include "gbp/ops/builtin.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define GBP_HOST_KERNEL(Op)                                         \
  template void gbp::detail::run_on_cpu<gbp::detail::KernelOf<Op>>( \
      const gbp::Batch&, std::uint32_t, std::uint32_t, gbp::Shape,  \
      gbp::detail::LaneEmulation) noexcept

// `linkage` is `extern`, or nothing.
#define GBP_CURVE_KERNELS(linkage)                \
  linkage GBP_HOST_KERNEL(gbp::x25519::Keygen);   \
  linkage GBP_HOST_KERNEL(gbp::x25519::Derive);   \
  linkage GBP_HOST_KERNEL(gbp::p256::Keygen);     \
  linkage GBP_HOST_KERNEL(gbp::p256::Derive);     \
  linkage GBP_HOST_KERNEL(gbp::p256::Sign);       \
  linkage GBP_HOST_KERNEL(gbp::p256::SignOnline); \
  linkage GBP_HOST_KERNEL(gbp::p256::Verify);     \
  linkage GBP_HOST_KERNEL(gbp::ed25519::Keygen);  \
  linkage GBP_HOST_KERNEL(gbp::ed25519::Sign);    \
  linkage GBP_HOST_KERNEL(gbp::ed25519::Verify);  \
  linkage GBP_HOST_KERNEL(gbp::x25519mlkem768::Encaps)

#define GBP_RSA_KERNELS(linkage, Bits)              \
  linkage GBP_HOST_KERNEL(gbp::rsa::Private<Bits>); \
  linkage GBP_HOST_KERNEL(gbp::rsa::Public<Bits>)

// `set` is a template's argument in its brackets, or nothing.
#define GBP_KEM_KERNELS(linkage, scheme, set)               \
  linkage GBP_HOST_KERNEL(gbp::scheme::Keygen set);         \
  linkage GBP_HOST_KERNEL(gbp::scheme::KeygenFromSeed set); \
  linkage GBP_HOST_KERNEL(gbp::scheme::Encaps set);         \
  linkage GBP_HOST_KERNEL(gbp::scheme::Decaps set);         \
  linkage GBP_HOST_KERNEL(gbp::scheme::DecapsExpanded set)

#define GBP_ALL_KERNELS(linkage)          \
  GBP_CURVE_KERNELS(linkage);             \
  GBP_RSA_KERNELS(linkage, 2048);         \
  GBP_RSA_KERNELS(linkage, 3072);         \
  GBP_RSA_KERNELS(linkage, 4096);         \
  GBP_KEM_KERNELS(linkage, kyber768, );   \
  GBP_KEM_KERNELS(linkage, mlkem, <512>); \
  GBP_KEM_KERNELS(linkage, mlkem, <768>); \
  GBP_KEM_KERNELS(linkage, mlkem, <1024>)
// NOLINTEND(bugprone-macro-parentheses)

GBP_ALL_KERNELS(extern);
