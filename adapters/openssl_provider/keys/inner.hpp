#pragma once

#include <new>
#include <utility>

#include "context/provider.hpp"

namespace gbp::provider {

// Owns a key or a context of the default provider's algorithm `Id`, or nothing. `Free` and `Copy`
// are entries of that algorithm.
template <AlgorithmId Id, auto Free, auto Copy = nullptr>
class Inner {
 public:
  static constexpr AlgorithmId algorithm = Id;

  Inner(Provider& provider, void* owned) noexcept : provider_{provider}, object_{owned} {}
  Inner(Inner&& other) noexcept : Inner{other.provider_, std::exchange(other.object_, nullptr)} {}
  Inner(const Inner& other) : Inner{other.provider_, other.forward(Copy)} {
    if (object_ == nullptr) throw std::bad_alloc{};
  }
  Inner& operator=(const Inner&) = delete;
  Inner& operator=(Inner&&) = delete;
  ~Inner() {
    if (object_ != nullptr) forward(Free);
  }

  // Owns what the entry makes.
  static Inner make(Provider& provider, auto entry, auto... arguments) noexcept {
    return {provider, provider.inner(Id)[entry](provider.inner_context(), arguments...)};
  }

  // Keeps the object if the entry succeeds on it, and else owns nothing.
  Inner after(auto entry, auto... arguments) && noexcept {
    if (object_ == nullptr || forward(entry, arguments...) != 1) return {provider_, nullptr};
    return std::move(*this);
  }

  [[nodiscard]] Provider& provider() const noexcept { return provider_; }
  [[nodiscard]] void* get() const noexcept { return object_; }

  // Calls the default provider's function on the object.
  auto forward(auto entry, auto... arguments) const noexcept {
    return provider_.inner(Id)[entry](object_, arguments...);
  }

 private:
  Provider& provider_;
  void* object_;
};

}  // namespace gbp::provider
