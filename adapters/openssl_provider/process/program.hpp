// Questions about the program that has loaded the provider.
#pragma once

#include <dlfcn.h>

#include <cerrno>
#include <string_view>

namespace gbp::provider {

// Compares the last part of the path that the program was started with.
inline bool program_is_named(std::string_view name) noexcept {
  return name == program_invocation_short_name;
}

// Returns null if neither the program nor a library exports it. Takes the dynamic loader's lock.
inline void* find_symbol(const char* name) noexcept {
  void* const address = ::dlsym(RTLD_DEFAULT, name);
  ::dlerror();  // NOLINT(concurrency-mt-unsafe): it clears this thread's error
  return address;
}

}  // namespace gbp::provider
