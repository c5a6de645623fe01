// A back end on OpenSSL's code, and one that picks the best at run time. Include gbp/openssl.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "gbp/any_backend.hpp"
#include "gbp/host.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::openssl {

namespace detail {

using namespace gbp::detail;  // NOLINT(google-build-using-namespace): this is a part of that

using CpuKernels =
    KernelsOf<x25519::Keygen, x25519::Derive, p256::Keygen, p256::Derive,
              p256::SignPrecomputedUnsafeIfCloned, p256::Sign, p256::Verify, p384::Keygen,
              p384::Derive, p384::SignPrecomputedUnsafeIfCloned, p384::Sign, p384::Verify,
              ed25519::Keygen, ed25519::Sign, ed25519::Verify, rsa::Private<2048>,
              rsa::Private<3072>, rsa::Private<4096>, rsa::Public<2048>, rsa::Public<3072>,
              rsa::Public<4096>>;

// Runs items `first` up to `last` of a batch, as run_on_cpu does. K is one of CpuKernels.
template <class K>
GBP_EXPORT void run_with_openssl(const Batch& batch, std::uint32_t first, std::uint32_t last,
                                 Shape shape, LaneEmulation lanes) noexcept;

class BackendChoice;

}  // namespace detail

struct CpuOptions {
  // Zero means one for each core.
  unsigned threads = 0;
};

// Runs X25519, Ed25519, P-256, P-384 and RSA with OpenSSL's own code, on threads that start with
// the first channel, and declines the rest. It gives the same bytes as every other back end.
class Cpu {
 public:
  static constexpr std::string_view name = "openssl";

  template <class K>
  static constexpr bool runs = detail::CpuKernels::has<K>;

  explicit Cpu(const CpuOptions& options = {}) noexcept : options_{options} {}

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open([[maybe_unused]] const ChannelOptions& wanted) {
    using namespace gbp::detail;
    if constexpr (runs<K>) {
      // Handing OpenSSL an RSA key takes about as long as a signature, so a thread takes a group.
      const std::uint32_t group = wanted.priority == Priority::confined ? 32 : 1;
      return {std::make_unique<CpuChannel>(
          threads_.get(options_.threads, "gbp-openssl", Thread::usual_stack),
          CpuBatch::run_by<K>(&openssl::detail::run_with_openssl<K>, group, wanted.capacity),
          wanted.priority)};
    } else {
      return Status::unsupported;
    }
  }

 private:
  CpuOptions options_;
  detail::PerProcess<detail::CpuThreads> threads_;
};

// The best back end of this machine: a CUDA card, a HIP card, `multibuffer`, or else `openssl`. It
// holds them all, so a program that uses it links only gbp::openssl.
//
// It chooses when it is first used, which opens the card and can take a second. A forked child
// chooses again. A kernel that the chosen back end lacks runs on `openssl`, or else on `host`.
class GBP_EXPORT AutoBackend {
 public:
  // `wanted` is `auto`, `cuda`, `hip`, `multibuffer`, `daemon`, `openssl` or `host`, and any other
  // throws std::invalid_argument. If that one cannot be had, this chooses as for `auto`.
  explicit AutoBackend(std::string_view wanted = "auto");
  AutoBackend(const AutoBackend&) = delete;
  AutoBackend& operator=(const AutoBackend&) = delete;
  ~AutoBackend();

  // The one that it chose, such as "cuda".
  [[nodiscard]] std::string_view name() const;

  // The same for people, with the card's name, and why any better back end was passed over.
  [[nodiscard]] std::string_view description() const;

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    using Shipped = detail::ShippedOperations::Apply<detail::KernelsOf>;
    if constexpr (Shipped::has<K>) {
      auto opened = open_chosen(Shipped::index_of<K>(), wanted);
      if (opened.status() != Status::unsupported) return opened;
    }
    return AnyBackend{&cpu_, &host_}.template open<K>(wanted);
  }

  friend const detail::BackendChoice& choice_of(const AutoBackend& backend) {
    return backend.choice();
  }

 private:
  [[nodiscard]] const detail::BackendChoice& choice() const;
  [[nodiscard]] Result<std::unique_ptr<Channel>> open_chosen(std::size_t kernel,
                                                             const ChannelOptions& wanted) const;

  std::string_view wanted_;
  mutable detail::PerProcess<detail::BackendChoice> choice_;
  Cpu cpu_;
  Host host_;
};

}  // namespace gbp::openssl
