#pragma once

namespace gbp::detail {

// Gives an operation access to the prepared form of a key, which all copies of the key share.
struct KeyAccess {
  // Null if there is no key.
  static const auto& prepared(const auto& key) noexcept { return key.prepared_.get(); }
};

}  // namespace gbp::detail
