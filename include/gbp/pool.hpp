#pragma once

#include <cstdint>
#include <optional>

#include "gbp/detail/queue/untyped_pool.hpp"

namespace gbp {

// Reusable objects at fixed addresses, which one thread acquires and any thread releases. It grows
// in chunks up to a cap. An object is constructed with its chunk and lives until the pool ends, so
// its user resets it before release. Chunks are secret pages: a forked child may only destroy the
// pool.
template <class T>
class Pool : private detail::UntypedPool {
 public:
  // An index and a generation, which tells an object's present use from its earlier ones.
  struct Id : UntypedPool::Id {};

  using UntypedPool::chunk_size;

  explicit Pool(std::uint32_t cap) : UntypedPool{detail::pooled_type<T>, cap} {}

  // Owner only. Empty if `cap` objects are in use. Throws std::bad_alloc.
  [[nodiscard]] std::optional<Id> acquire() {
    const auto id = UntypedPool::acquire();
    return id ? std::optional{Id{*id}} : std::nullopt;
  }

  // The object, or null if the id is stale. Only the id's holder can rely on the answer lasting.
  [[nodiscard]] T* find(Id id) const noexcept { return static_cast<T*>(address_of(id)); }

  // The id's holder only, on any thread. False, and no effect, if the id is stale.
  bool release(Id id) noexcept { return UntypedPool::release(id); }

  // How many objects exist, in use or not.
  using UntypedPool::size;
};

}  // namespace gbp
