// The back ends of this build, for the one file of a program that is given them by the CMake
// function gbp_link_devices.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "gbp/cards.hpp"
#include "gbp/host.hpp"

#ifdef GBP_WITH_CUDA
#include "gbp/cuda.hpp"
#endif
#ifdef GBP_HIP_FROM_HERE
#include "gbp/detail/loaded_hip.hpp"
#endif
#ifdef GBP_WITH_MULTIBUFFER
#include "gbp/multibuffer.hpp"
#endif

namespace gbp::support {

template <template <class...> class List>
using BuiltBackends = List<
#ifdef GBP_WITH_CUDA
    Cards<Cuda>,
#endif
#ifdef GBP_HIP_FROM_HERE
    Cards<Gpu<detail::LoadedHip>>,
#endif
#ifdef GBP_WITH_MULTIBUFFER
    Multibuffer,
#endif
    Host>;

inline bool any_exists(std::initializer_list<const char*> paths) noexcept {
  return std::ranges::any_of(paths, [](const char* path) { return ::access(path, F_OK) == 0; });
}

// What `auto` means here, found without touching a driver. With none present, it is a back end that
// will say what is missing; with none built, nothing.
inline std::string_view best_backend() noexcept {
  std::string_view first_built;
  [[maybe_unused]] const auto is_present = [&](std::string_view name, bool present) {
    if (first_built.empty()) first_built = name;
    return present;
  };
#ifdef GBP_WITH_CUDA
  if (is_present("cuda", any_exists({"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg"})))
    return "cuda";
#endif
#ifdef GBP_HIP_FROM_HERE
  if (is_present("hip", any_exists({"/dev/kfd"}))) return "hip";
#endif
#ifdef GBP_WITH_MULTIBUFFER
  if (is_present("multibuffer", Multibuffer::is_available())) return "multibuffer";
#endif
  return first_built;
}

// Returns on_cards(runtime) or on_cpu(std::type_identity<Backend>{}) for the back end of that name,
// which may be `auto`. The result is empty if this build lacks it.
auto with_backend(std::string_view name, [[maybe_unused]] auto on_cards, auto on_cpu) {
  using Made = decltype(on_cpu(std::type_identity<Host>{}));
  if (name == "auto") name = best_backend();
#ifdef GBP_WITH_CUDA
  if (name == Cuda::name) return on_cards(detail::CudaRuntime{});
#endif
#ifdef GBP_HIP_FROM_HERE
  if (name == detail::HipRuntime::name)
    return on_cards(detail::LoadedHip{"$ORIGIN/" GBP_HIP_FROM_HERE});
#endif
#ifdef GBP_WITH_MULTIBUFFER
  if (name == Multibuffer::name) return on_cpu(std::type_identity<Multibuffer>{});
#endif
  return name == Host::name ? on_cpu(std::type_identity<Host>{}) : Made{};
}

}  // namespace gbp::support
