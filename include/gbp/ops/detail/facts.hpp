// What the provider and gbpd need to know about an operation that they serve. Each such operation
// has a `static constexpr Facts facts`. The framework never reads it, so a user's operation needs
// none.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "gbp/base/ct.hpp"
#include "gbp/concepts.hpp"

namespace gbp::detail {

// The default value of every fact. Converting it is not a constant expression, so a constexpr
// object that leaves a fact out does not compile.
struct EveryFactIsRequired {
  template <class T>
  operator T() const;  // NOLINT(google-explicit-constructor): it stands in for any value
};
inline constexpr EveryFactIsRequired required;

// How gbpd and its clients name a kernel.
struct WireName {
  // Belongs to one kernel, and is never given to another.
  std::uint32_t id = required;
  // Raise this whenever the layout or meaning of the kernel's records or prepared keys changes.
  std::uint32_t layout_version = required;
};

// Algorithms that the provider's settings switch on or off together. `kdf` has no operation.
enum class Family : std::uint8_t { x25519, p256, p384, ed25519, rsa, mlkem, mldsa, kdf };
inline constexpr auto family_names = std::to_array<std::string_view>(
    {"x25519", "p256", "p384", "ed25519", "rsa", "mlkem", "mldsa", "kdf"});

// The family of an operation, or both families of a hybrid.
class Families {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): most sets are written as their one member
  constexpr Families(std::same_as<Family> auto... members) : bits_{(... | bit(members))} {}
  [[nodiscard]] constexpr bool has(Family family) const { return (bits_ & bit(family)) != 0; }

 private:
  static constexpr unsigned bit(Family family) { return 1U << static_cast<unsigned>(family); }
  unsigned bits_;
};

// The sizes of the provider's dispatcher. They decide how much memory an idle process pins.
struct Tuning {
  // Values to precompute. Half of them must last while a refill is computed.
  std::uint32_t stock = required;
  std::uint32_t max_batch = required;
  std::uint32_t arena_bytes = required;
  // The limit on a batch on a CPU back end, for each core. It keeps a batch to some milliseconds.
  std::uint32_t cpu_batch_per_core = required;
};

// The usual tunings, for an input and output record of up to 512 bytes together, and for larger
// ones. The arena holds about 2,000 of the messages that a handshake signs.
constexpr Tuning small_records(std::uint32_t stock = 0) { return {stock, 2048, 256U << 10, 256}; }
constexpr Tuning large_records(std::uint32_t stock = 0) { return {stock, 256, 256U << 10, 256}; }

// The part of a request to wipe once it has been submitted. `key` and `randomness` name a member:
// they spare wiping the public kilobyte in a KEM's request.
enum class Secrets : std::uint8_t { whole_request, key, randomness, none };

struct Facts {
  WireName wire = required;
  Families families = required;
  // About how long OpenSSL takes over one request on a fast core. A factor of two is close enough.
  std::chrono::microseconds cpu_cost = required;
  Tuning tuning = required;
  // Whether OpenSSL would draw random numbers for it. The provider then leaves it to OpenSSL in a
  // program that has chosen its own generator.
  bool is_randomised = required;
  Secrets secrets = required;
};

template <class Op>
void wipe_secrets([[maybe_unused]] typename Op::Request& request) noexcept {
  if constexpr (Op::facts.secrets == Secrets::whole_request) {
    ct::wipe(request);
  } else if constexpr (Op::facts.secrets == Secrets::key) {
    ct::wipe(request.key);
  } else if constexpr (Op::facts.secrets == Secrets::randomness) {
    if (request.randomness) ct::wipe(*request.randomness);
  }
}

// ---- Lists of operations, as types

// Apply<C> is C<Op...>, which lets another template expand the list.
template <class... Op>
struct OperationList {
  static constexpr std::array<std::string_view, sizeof...(Op)> names{Op::name...};

  template <class Wanted>
  static consteval std::size_t index_of() {
    constexpr std::array matches{std::is_same_v<Wanted, Op>...};
    std::size_t index = 0;
    while (!matches.at(index)) ++index;
    return index;
  }

  template <template <class...> class Container>
  using Apply = Container<Op...>;
};

// A list of operations that the provider or gbpd serves, each of which must have its Facts.
template <class... Op>
struct ServedList : OperationList<Op...> {
  static constexpr std::array<Facts, sizeof...(Op)> facts{Op::facts...};

  static constexpr auto count_of = [](std::uint32_t id) {
    return std::ranges::count(facts, id, [](const Facts& of) { return of.wire.id; });
  };
  static_assert((... && (count_of(Op::facts.wire.id) == 1)), "two operations have one wire id");
};

// The list of the kernels of some operations.
template <class... Op>
struct KernelsOf : OperationList<KernelOf<Op>...> {
  template <class K>
  static constexpr bool has = (std::is_same_v<K, KernelOf<Op>> || ...);
};

}  // namespace gbp::detail
