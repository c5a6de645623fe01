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

#define GBP_MLKEM_KERNELS(linkage, Set)                     \
  linkage GBP_HOST_KERNEL(gbp::mlkem::Keygen<Set>);         \
  linkage GBP_HOST_KERNEL(gbp::mlkem::KeygenFromSeed<Set>); \
  linkage GBP_HOST_KERNEL(gbp::mlkem::Encaps<Set>);         \
  linkage GBP_HOST_KERNEL(gbp::mlkem::Decaps<Set>);         \
  linkage GBP_HOST_KERNEL(gbp::mlkem::DecapsExpanded<Set>)
// NOLINTEND(bugprone-macro-parentheses)

GBP_CURVE_KERNELS(extern);
GBP_RSA_KERNELS(extern, 2048);
GBP_RSA_KERNELS(extern, 3072);
GBP_RSA_KERNELS(extern, 4096);
GBP_MLKEM_KERNELS(extern, 512);
GBP_MLKEM_KERNELS(extern, 768);
GBP_MLKEM_KERNELS(extern, 1024);
