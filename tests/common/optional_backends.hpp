// The back ends that a build or a machine may lack, and the choice among all of them by name.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "fake_runtime.hpp"
#include "gbp/any_backend.hpp"
#include "gbp/gpu.hpp"
#include "gbp/host.hpp"
#include "gbp/ops/x25519.hpp"
#include "testing.hpp"

#ifdef GBP_WITH_CUDA
#include "gbp/cuda.hpp"
#endif
#ifdef GBP_WITH_HIP
#include "gbp/hip.hpp"
#endif
#ifdef GBP_WITH_MULTIBUFFER
#include "gbp/multibuffer.hpp"
#endif
#ifdef GBP_WITH_OPENSSL
#include "gbp/openssl.hpp"
#endif

namespace gbp::test {

// In place of a back end that this build lacks.
struct Unbuilt {
  Unbuilt(const GpuOptions& /*options*/ = {}) {}  // NOLINT(google-explicit-constructor)

  static std::string_view last_error() { return "built without this back end"; }
  template <class K>
  static Result<std::unique_ptr<Channel>> open(const ChannelOptions& /*options*/) {
    return Status::no_device;
  }
};
#ifndef GBP_WITH_CUDA
using Cuda = Unbuilt;
#endif
#ifndef GBP_WITH_HIP
using Hip = Unbuilt;
#endif
#ifndef GBP_WITH_MULTIBUFFER
using Multibuffer = Unbuilt;
#endif
#ifdef GBP_WITH_OPENSSL
using OpenSslCpu = openssl::Cpu;
#else
using OpenSslCpu = Unbuilt;
#endif

template <class B>
B* unless_missing(B& backend) {
  if (backend.template open<x25519::Derive::Kernel>({{1}}).status() == Status::no_device) {
    skip(std::string{backend.last_error()});
  }
  return &backend;
}

// The back end that GBP_TEST_BACKEND names: host, host-mirrored (64-lane waves, run backwards, no
// FP64 forms), fake (a card on the runtime `Fake`), cuda, hip, multibuffer or
// openssl. One that is missing here skips the program. These are the library's own types and
// not a DynamicBackend, because tests also run kernels that are not built in.
template <class Fake>
class NamedBackend {
 public:
  // With `host_takes_rest`, the host back end runs what the last two decline.
  explicit NamedBackend(bool host_takes_rest)
      : backend{on_multibuffer ? unless_missing(multibuffer_) : nullptr,
                backend_name == "openssl" ? &openssl_ : nullptr,
                backend_name.starts_with("host") ||
                        ((on_multibuffer || backend_name == "openssl") && host_takes_rest)
                    ? &host_
                    : nullptr,
                backend_name == "fake" ? &fake_ : nullptr,
                backend_name == "cuda" ? unless_missing(cuda_) : nullptr,
                backend_name == "hip" ? unless_missing(hip_) : nullptr} {}

  const std::string backend_name = environment("GBP_TEST_BACKEND", "host");
  const bool on_card = backend_name == "cuda" || backend_name == "hip";
  const bool on_multibuffer = backend_name == "multibuffer";

 private:
  const bool mirrored_ = backend_name == "host-mirrored";
  Host host_{{.wide_wave = mirrored_, .lanes_backwards = mirrored_, .fp64 = !mirrored_}};
  FakeCard card_;
  Gpu<Fake> fake_{{.in_place_bytes = 1024}, Fake{FakeRuntime{&card_}}};
  Cuda cuda_;
  Hip hip_;
  Multibuffer multibuffer_;
  OpenSslCpu openssl_;

 public:
  AnyBackend<Multibuffer, OpenSslCpu, Host, Gpu<Fake>, Cuda, Hip> backend;
};

}  // namespace gbp::test
