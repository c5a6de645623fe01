// Handing calls on to the default provider.
//
// gbp's key objects are the default provider's own, so functions that take only keys are copied
// from its table. A function that takes a context needs a thunk, which swaps gbp's for the inner
// one.
#pragma once

#include <new>

#include "key_changes.hpp"
#include "provider.hpp"

namespace gbp::provider {

// The start of each operation context of the algorithm `Id`.
template <AlgorithmId Id>
struct InnerContext {
  static constexpr AlgorithmId algorithm = Id;

  Provider* provider;
  void* inner;

  // Calls the default provider's function on the inner context.
  template <class EntryType, class... Args>
  auto pass(EntryType entry, Args... args) const noexcept {
    return provider->inner(Id)[entry](inner, args...);
  }
};

// Builds gbp's table for an algorithm whose operation context is a `Context`. An entry that the
// default provider lacks is left out.
template <class Context>
class PassThrough {
 public:
  explicit PassThrough(const DispatchTable& inner) noexcept : inner_{inner} {}

  DispatchTable table;

  // Functions that take no context.
  void keep(auto... entry) noexcept { table.copy(inner_, entry...); }

  // A function of gbp's own.
  void replace(auto entry, auto function) noexcept {
    if (inner_[entry] != nullptr) table.set(entry, function);
  }

  // Functions that take no context, and change a key.
  void keep_counted(auto... entry) noexcept {
    (replace(entry, KeyChanges::counting<Context::algorithm>(inner_, entry)), ...);
  }

  // Functions whose first argument is the provider context.
  void via_provider(auto... entry) noexcept { (replace(entry, provider_thunk(entry)), ...); }

  // Functions whose first argument is the operation context.
  void via_context(auto... entry) noexcept { (replace(entry, context_thunk(entry)), ...); }

  // Parameter lists, which take an operation context that may be null, and the provider context.
  void via_both(auto... entry) noexcept { (replace(entry, both_thunk(entry)), ...); }

  // Wraps an inner context in a copy of `like`. On failure, frees it with the entry `Free`.
  template <auto Free>
  static Context* wrap(Context like, void* inner) noexcept {
    if (inner == nullptr) return nullptr;
    like.inner = inner;
    auto* context = new (std::nothrow) Context{like};
    if (context == nullptr) like.pass(Free);
    return context;
  }

  template <auto Free>
  static void unwrap(void* context) noexcept {
    if (context == nullptr) return;
    static_cast<Context*>(context)->pass(Free);
    detail::ct::wipe(*static_cast<Context*>(context));
    delete static_cast<Context*>(context);
  }

 private:
  template <int Id, class R, class... Args>
  static auto provider_thunk(Entry<Id, R(void*, Args...)> /*entry*/) noexcept {
    return +[](void* context, Args... args) -> R {
      const Provider& provider = Provider::from(context);
      return provider.inner(Context::algorithm)[Entry<Id, R(void*, Args...)>{}](
          provider.inner_context(), args...);
    };
  }

  template <int Id, class R, class... Args>
  static auto context_thunk(Entry<Id, R(void*, Args...)> /*entry*/) noexcept {
    return +[](void* context, Args... args) -> R {
      return static_cast<Context*>(context)->pass(Entry<Id, R(void*, Args...)>{}, args...);
    };
  }

  template <int Id, class R>
  static auto both_thunk(Entry<Id, R(void*, void*)> /*entry*/) noexcept {
    return +[](void* context, void* provider_context) -> R {
      const Provider& provider = Provider::from(provider_context);
      return provider.inner(Context::algorithm)[Entry<Id, R(void*, void*)>{}](
          context == nullptr ? nullptr : static_cast<Context*>(context)->inner,
          provider.inner_context());
    };
  }

  const DispatchTable& inner_;
};

}  // namespace gbp::provider
