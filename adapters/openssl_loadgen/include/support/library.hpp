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

// An OpenSSL library context of its own, which the usual configuration file has not touched.
class Library {
 public:
  using Settings = std::map<std::string, std::string>;  // as in {"GBP_BACKEND", "host"}

  // OpenSSL's default provider alone.
  Library();

  // The default provider and gbp, with gbp preferred. The settings are put in the environment while
  // gbp loads, so no other thread may be reading it. Throws std::runtime_error if gbp does not
  // load.
  explicit Library(const Settings& settings,
                   const std::filesystem::path& module = provider_module());

  // Whatever a configuration file activates, which need not be gbp.
  static Library configured_by(const std::string& path, const Settings& settings);

  [[nodiscard]] bool has_gbp() const noexcept { return gbp_ != nullptr; }
  [[nodiscard]] bool is_gbp(const OSSL_PROVIDER* provider) const noexcept {
    return provider == gbp_.get();
  }

  // What OpenSSL found wrong with that file. Empty if nothing.
  [[nodiscard]] const std::string& complaint() const noexcept { return complaint_; }

  [[nodiscard]] OSSL_LIB_CTX* get() const noexcept { return context_.get(); }

  // One of gbp's string parameters.
  [[nodiscard]] std::string parameter(const char* name) const;

  // How many requests of an operation took a path: "backend", "stock" or "cpu".
  [[nodiscard]] std::uint64_t count(std::string_view operation, std::string_view path) const;

  // The value of a series such as `gbp_stock_level{op="p256_keygen"}`; zero if there is none.
  [[nodiscard]] std::uint64_t metric(const std::string& series) const;

  // Which provider OpenSSL chooses for keys of a type: "gbp" under any name. Empty if none.
  [[nodiscard]] std::string provider_of(const char* key_type) const;
  // "gbp", whichever name that is listed under, or else the provider's name.
  [[nodiscard]] std::string name_of(const OSSL_PROVIDER* provider) const;

 private:
  explicit Library(LibraryContext context);

  LibraryContext context_;
  LoadedProvider default_;
  LoadedProvider gbp_;
  std::string complaint_;
};

}  // namespace gbp::support
