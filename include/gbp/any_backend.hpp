#pragma once

#include <memory>
#include <tuple>

#include "gbp/concepts.hpp"

namespace gbp {

// Chooses a back end at run time: the first, in order, that is not null, has a device that this
// process can use, and runs the kernel. A batch costs no more than on that back end itself.
//
//   gbp::AnyBackend backend{use_gpu ? &gpu : nullptr, &host};
template <class... Backends>
class AnyBackend {
 public:
  explicit AnyBackend(Backends*... backends) noexcept : backends_{backends...} {}

  template <Kernel K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& options) {
    Result<std::unique_ptr<Channel>> opened = Status::unsupported;
    const auto declines = [&]<class B>(B* backend) {
      if constexpr (Backend<B, K>) {
        if (backend != nullptr) opened = backend->template open<K>(options);
      }
      const Status status = opened.status();
      return status == Status::unsupported || status == Status::no_device ||
             status == Status::forked;
    };
    std::apply([&](auto*... backend) { static_cast<void>((declines(backend) && ...)); }, backends_);
    return opened;
  }

 private:
  std::tuple<Backends*...> backends_;
};

}  // namespace gbp
