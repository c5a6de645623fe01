// Finds out which back ends this build and this machine have. It is apart from make_backend.cpp so
// that the gbp command can ask without linking the kernels.

#include <unistd.h>

#include "registry/backend_table.hpp"

#ifdef GBP_WITH_MULTIBUFFER
#include "gbp/multibuffer.hpp"
#endif

namespace gbp::registry {
namespace {

bool is_built(BackendChoice choice) noexcept {
  using enum BackendChoice;
  constexpr std::array built{GBP_BUILT_BACKENDS};
  return std::ranges::find(built, choice) != built.end();
}

}  // namespace

bool is_present(BackendChoice choice) noexcept {
#ifdef GBP_WITH_MULTIBUFFER
  if (choice == BackendChoice::multibuffer) return Multibuffer::is_available();
#endif
  const auto exists = [](const char* path) { return path != nullptr && ::access(path, F_OK) == 0; };
  const auto& files = entry_of(choice).driver_files;
  return is_built(choice) && (files.front() == nullptr || std::ranges::any_of(files, exists));
}

BackendChoice resolve(BackendChoice choice) noexcept {
  if (choice != BackendChoice::automatic) return choice;
  for (const auto qualifies : {&is_present, &is_built}) {
    for (const BackendEntry& entry : backend_table) {
      if (entry.is_automatic && qualifies(choice_named(entry.name)))
        return choice_named(entry.name);
    }
  }
  return choice;
}

}  // namespace gbp::registry
