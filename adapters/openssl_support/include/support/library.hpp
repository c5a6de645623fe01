#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "support/handles.hpp"

namespace gbp::support {

// The gbp.so that was built or installed with the running program. Throws if it is missing.
std::filesystem::path provider_module();

// A library context of its own, which no configuration file has touched.
class Library {
 public:
  using Settings = std::map<std::string, std::string>;  // as in {"GBP_BACKEND", "host"}

  // OpenSSL's default provider alone.
  Library();

  // With gbp preferred. The settings are in the environment while it loads, so no other thread may
  // be reading that. Throws std::runtime_error if it does not load.
  explicit Library(const Settings& settings);

  [[nodiscard]] OSSL_LIB_CTX* get() const noexcept { return context_.get(); }

  // One of gbp's string parameters.
  [[nodiscard]] std::string parameter(const char* name) const;

  // One of gbp's counters.
  [[nodiscard]] std::uint64_t count(std::string_view operation, std::string_view path) const;

 private:
  LibraryContext context_;
  LoadedProvider default_;
  LoadedProvider gbp_;
};

}  // namespace gbp::support
