// The back ends that a build or a machine may lack.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "gbp/gpu.hpp"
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

template <class B>
B* unless_missing(B& backend) {
  if (backend.template open<x25519::Derive::Kernel>({{1}}).status() == Status::no_device) {
    skip(std::string{backend.last_error()});
  }
  return &backend;
}

}  // namespace gbp::test
