#pragma once

#include <memory>
#include <string>

#include "gbp/any_backend.hpp"
#include "gbp/host.hpp"
#include "settings.hpp"

#ifdef GBP_WITH_CUDA
#include "gbp/cuda.hpp"
#endif

namespace gbp::provider {

// The back end that the `backend` setting names, among those that were built in.
class Backends {
 public:
  // `opened` is called on a worker after each attempt to open a channel.
  Backends(BackendChoice choice, void (*opened)() noexcept) noexcept
      : choice_{choice}, opened_{opened} {}

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& options) {
    Host* const host = choice_ == BackendChoice::host ? &host_ : nullptr;
#ifdef GBP_WITH_CUDA
    auto channel = AnyBackend{wants_cuda() ? &cuda_ : nullptr, host}.open<K>(options);
#else
    auto channel = AnyBackend{host}.open<K>(options);
#endif
    if (channel && in_use_.find() == nullptr) in_use_.get(name_started());
    opened_();
    return channel;
  }

  // Which back end serves this process, or "none" if none has started. Does not start one.
  [[nodiscard]] std::string description() const;

  // Says what a failure means here.
  [[nodiscard]] std::string explain(Status failure) const;

 private:
  [[nodiscard]] std::string name_started();
  [[nodiscard]] bool wants_cuda() const noexcept {
    return choice_ == BackendChoice::automatic || choice_ == BackendChoice::cuda;
  }

  const BackendChoice choice_;
  void (*const opened_)() noexcept;
  detail::PerProcess<std::string> in_use_;
  Host host_;
#ifdef GBP_WITH_CUDA
  Cuda cuda_;
#endif
};

}  // namespace gbp::provider
