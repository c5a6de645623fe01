#pragma once

#include <cstddef>
#include <string>

#include "gbp/any_backend.hpp"
#include "gbp/host.hpp"
#include "registry/host_kernels.hpp"

#ifdef GBP_WITH_CUDA
#include "gbp/cuda.hpp"
#endif
#ifdef GBP_WITH_MULTIBUFFER
#include "gbp/multibuffer.hpp"
#endif

namespace gbp::bench {

// The back end under test: the card if there is one, and else the host, with smaller workloads.
class Machine {
  const bool is_imagined_;
  Host host_;

 public:
  // An imagined machine has a card and AVX-512. Its rows can be listed, but not run.
  explicit Machine(bool is_imagined) : is_imagined_{is_imagined} {}

#ifdef GBP_WITH_CUDA
  Cuda cuda;
  const bool has_card = is_imagined_ || static_cast<bool>(cuda.start());
  using Backend = AnyBackend<Cuda, Host>;
  Backend backend{has_card ? &cuda : nullptr, has_card ? nullptr : &host_};

  std::string description() { return has_card && !is_imagined_ ? cuda.start()->name : "no card"; }
#else
  const bool has_card = is_imagined_;
  using Backend = AnyBackend<Host>;
  Backend backend{&host_};

  static std::string description() { return "no card"; }
#endif

#ifdef GBP_WITH_MULTIBUFFER
  const bool has_multibuffer = is_imagined_ || Multibuffer::is_available();
#endif

  [[nodiscard]] std::string backend_name() const { return has_card ? "cuda" : "host"; }
  // Enough to fill the back end many times over.
  [[nodiscard]] std::size_t items() const { return has_card ? 1U << 20 : 256; }
};

// Each registers the benchmarks of one file.
void add_aes(Machine& machine);
void add_daemon(Machine& machine);
void add_remote(Machine& machine);  // only in a build with gRPC
void add_ed25519(Machine& machine);
void add_idle(const Machine& machine);
void add_mldsa(Machine& machine);
void add_mlkem(Machine& machine);
void add_overflow(Machine& machine);
void add_nist(Machine& machine);
void add_provider(const Machine& machine);
void add_rsa(Machine& machine);
void add_sha(Machine& machine);
void add_signer(const Machine& machine);
void add_x25519(Machine& machine);

}  // namespace gbp::bench
