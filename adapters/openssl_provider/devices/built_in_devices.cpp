// The real module's back ends. The tests' module has tests/provider/faulty_device.cpp instead.

#include "devices/backend.hpp"

namespace gbp::provider {

std::unique_ptr<DynamicBackend> make_in_process(const Settings& settings) {
  return registry::make_backend(settings.backend, backend_options(settings));
}

std::unique_ptr<DynamicBackend> make_secondary(const Settings& settings) {
  constexpr auto secondary = registry::BackendChoice::multibuffer;
  const bool is_wanted =
      settings.backend == BackendChoice::automatic && registry::is_present(secondary);
  return is_wanted ? registry::make_backend(secondary, backend_options(settings)) : nullptr;
}

}  // namespace gbp::provider
