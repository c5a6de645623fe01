#pragma once

namespace gbp::detail {

// For the operations whose keys share what was prepared among their copies.
struct KeyAccess {
  // Null if there is no key.
  static const auto& prepared(const auto& key) noexcept { return key.prepared_; }
};

}  // namespace gbp::detail
