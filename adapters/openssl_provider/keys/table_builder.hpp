// Handing calls on to the default provider. A function that takes a key or a context needs a thunk,
// which swaps gbp's for the inner one.
#pragma once

#include <string>
#include <utility>

#include "context/provider.hpp"
#include "glue/guard.hpp"

namespace gbp::provider {

// Builds gbp's table for an algorithm whose operation context is a `Context`, which derives from an
// Inner. An entry that the default provider lacks is left out.
template <class Context>
class TableBuilder {
 public:
  explicit TableBuilder(const DispatchTable& defaults) noexcept : defaults_{defaults} {}

  DispatchTable table;

  // Functions that take neither a key nor a context.
  void keep(auto... entry) noexcept { table.copy(defaults_, entry...); }

  // A function of gbp's own, as for set_guarded.
  template <auto Function>
  void replace(auto entry) noexcept {
    if (defaults_[entry] != nullptr) set_guarded<Function>(table, entry);
  }

  // Making, copying and freeing a context.
  template <int Id, class... Query>
  void own_contexts(Entry<Id, void*(void*, Query...)> create, auto copy, auto destroy) noexcept {
    if constexpr (sizeof...(Query) == 0) {
      replace<&make_context<decltype(create)>>(create);
    } else {
      replace<&make_context_for_query<decltype(create)>>(create);
    }
    replace<&copy_context>(copy);
    deletes<Context>(destroy);
  }

  template <class T>
  void deletes(auto entry) noexcept {
    set(entry, &delete_erased<T>);
  }

  // Parameter lists, whose first argument is the provider context.
  void via_provider(auto... entry) noexcept { (set(entry, provider_thunk(entry)), ...); }

  // Functions whose first argument is the operation context.
  void via_context(auto... entry) noexcept { (set(entry, context_thunk(entry)), ...); }

  // Parameter lists, which take an operation context that may be null, and the provider context.
  void via_both(auto... entry) noexcept { (set(entry, both_thunk(entry)), ...); }

 private:
  void set(auto entry, auto function) noexcept {
    if (defaults_[entry] != nullptr) table.set(entry, function);
  }

  static Context* adopt(auto context) {
    return context.get() == nullptr ? nullptr : new Context{{std::move(context)}};
  }

  template <class Create>
  static Context* make_context(Provider& provider) {
    return adopt(Context::make(provider, Create{}));
  }

  template <class Create>
  static Context* make_context_for_query(Provider& provider, const char* query) {
    const std::string for_hashes = without_gbp(query);
    Context* const made = adopt(Context::make(provider, Create{}, query_or_null(for_hashes)));
    if constexpr (requires { made->hash_query; }) {
      if (made != nullptr) made->hash_query = for_hashes;
    }
    return made;
  }

  static Context* copy_context(const Context& context) { return new Context{context}; }

  template <int Id, class R, class... Args>
  static auto provider_thunk(Entry<Id, R(void*, Args...)> /*entry*/) noexcept {
    return +[](void* context, Args... args) -> R {
      const Provider& provider = Provider::from(context);
      return Context::algorithm.default_table()[Entry<Id, R(void*, Args...)>{}](
          provider.listing_context(), args...);
    };
  }

  template <int Id, class R, class... Args>
  static auto context_thunk(Entry<Id, R(void*, Args...)> /*entry*/) noexcept {
    return +[](void* context, Args... args) -> R {
      return static_cast<Context*>(context)->forward(Entry<Id, R(void*, Args...)>{}, args...);
    };
  }

  template <int Id, class R>
  static auto both_thunk(Entry<Id, R(void*, void*)> /*entry*/) noexcept {
    return +[](void* context, void* provider_context) -> R {
      const Provider& provider = Provider::from(provider_context);
      return Context::algorithm.default_table()[Entry<Id, R(void*, void*)>{}](
          context == nullptr ? nullptr : static_cast<Context*>(context)->get(),
          provider.listing_context());
    };
  }

  const DispatchTable& defaults_;
};

}  // namespace gbp::provider
