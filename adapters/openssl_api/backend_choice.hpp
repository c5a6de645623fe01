#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "gbp/openssl/backends.hpp"
#include "registry/dynamic_backend.hpp"

namespace gbp::openssl::detail {

// What an AutoBackend has chosen in one process.
class BackendChoice {
 public:
  // Starts back ends until one works.
  explicit BackendChoice(std::string_view wanted);

  std::unique_ptr<registry::DynamicBackend> accelerator;  // null for `openssl`
  std::string_view name = Cpu::name;
  std::string description;
  bool is_named = false;  // the program asked for this very one

 private:
  // Takes that back end, or else says why not.
  std::string try_to_take(std::string_view candidate);
};

}  // namespace gbp::openssl::detail
