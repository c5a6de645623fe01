// The form of a kernel that computes with OpenSSL's code, for the back end `Cpu`.
#pragma once

#include <cstdint>
#include <exception>

#include "at_exit.hpp"
#include "errors.hpp"
#include "gbp/openssl/backends.hpp"
#include "registry/host_kernels.hpp"
#include "support/handles.hpp"

namespace gbp::openssl::detail {

// The status of an item that is left to the kernel's portable code. That is any item that OpenSSL
// refuses or fails at, so every status is the one that other back ends give.
inline constexpr Status undecided = Status::pending;

// Each specialisation has `Status compute(Item<K>)`. An object serves one run of items on one
// thread, so it can keep what they share, and keeps no key for longer than the batch does.
template <class K>
class WithOpenSsl;

// A library context with only the default provider. The program's own may have gbp's provider,
// which would send the work on to another back end.
OSSL_LIB_CTX* default_library();

// Makes keys of one type from their parts.
class KeyImporter {
 public:
  explicit KeyImporter(const char* type)
      : context_{EVP_PKEY_CTX_new_from_name(default_library(), type, nullptr)} {
    if (context_ && EVP_PKEY_fromdata_init(context_.get()) != 1) context_.reset();
  }

  // Null on failure.
  [[nodiscard]] support::Key operator()(OSSL_PARAM* parts) const {
    EVP_PKEY* key = nullptr;
    if (context_) EVP_PKEY_fromdata(context_.get(), &key, EVP_PKEY_KEYPAIR, parts);
    return support::Key{key};
  }

 private:
  support::KeyContext context_;
};

template <class K>
void run_with_openssl(const Batch& batch, std::uint32_t first, std::uint32_t last, Shape /*shape*/,
                      LaneEmulation lanes) noexcept {
  for (std::uint32_t i = first; i < last; ++i) batch.status[i] = undecided;
  try {
    if (const ExitDelay before_exit; before_exit) {
      const PrivateErrors errors;
      WithOpenSsl<K> kernel;  // NOLINT(misc-const-correctness): some kinds keep a key
      for (std::uint32_t i = first; i < last; ++i)
        batch.status[i] = kernel.compute(Item<K>{batch, i});
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the rest stay undecided
  }
  for (std::uint32_t i = first; i < last; ++i) {
    if (batch.status[i] == undecided) run_on_cpu<K>(batch, i, i + 1, Shape::throughput, lanes);
  }
}

}  // namespace gbp::openssl::detail

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type
#define GBP_OPENSSL_KERNEL(Op)                                                 \
  template GBP_EXPORT void gbp::openssl::detail::run_with_openssl<Op::Kernel>( \
      const gbp::detail::Batch&, std::uint32_t, std::uint32_t, gbp::Shape,     \
      gbp::detail::LaneEmulation) noexcept
