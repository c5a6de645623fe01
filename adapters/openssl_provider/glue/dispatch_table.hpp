#pragma once

#include <openssl/core.h>

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

#include "glue/entries.hpp"

namespace gbp::provider {

// One algorithm's functions by their dispatch numbers, with OpenSSL's types checked.
class DispatchTable {
 public:
  DispatchTable() = default;

  // Entries that are newer than gbp are left out.
  explicit DispatchTable(const OSSL_DISPATCH* entries) noexcept {
    for (; entries->function_id != 0; ++entries) {
      const auto id = static_cast<std::size_t>(entries->function_id);
      if (id < functions_.size()) functions_[id] = entries->function;
    }
  }

  // Returns null if the table lacks the entry.
  template <int Id, class Function>
  Function* operator[](Entry<Id, Function> /*entry*/) const noexcept {
    return reinterpret_cast<Function*>(std::get<Id>(functions_));
  }

  template <int Id, class Function>
  void set(Entry<Id, Function> /*entry*/, std::type_identity_t<Function>* function) noexcept {
    std::get<Id>(functions_) = reinterpret_cast<void (*)()>(function);
  }

  // Takes these entries from another table, as they are.
  void copy(const DispatchTable& other, auto... entry) noexcept { (set(entry, other[entry]), ...); }

  // Returns the table as OpenSSL takes it, with a terminator.
  [[nodiscard]] std::vector<OSSL_DISPATCH> entries() const {
    std::vector<OSSL_DISPATCH> list;
    for (std::size_t id = 0; id < functions_.size(); ++id) {
      if (functions_[id] != nullptr) list.push_back({static_cast<int>(id), functions_[id]});
    }
    list.push_back({0, nullptr});
    return list;
  }

 private:
  std::array<void (*)(), 64> functions_{};
};

// A key or a context that one function of a table made, with the function that frees it.
using Owned = std::unique_ptr<void, void (*)(void*)>;

}  // namespace gbp::provider
