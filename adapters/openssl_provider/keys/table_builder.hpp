#pragma once

#include <string>
#include <utility>

#include "context/provider.hpp"
#include "glue/guard.hpp"

namespace gbp::provider {

// Builds gbp's dispatch table for an algorithm from the default provider's, and leaves out any
// entry which that lacks. `Context` is the operation's context, and derives from a DefaultObject. A
// forwarded function that takes a context gets a thunk, which swaps gbp's for the default
// provider's.
template <class Context>
class TableBuilder {
 public:
  explicit TableBuilder(const DispatchTable& defaults) noexcept : defaults_{defaults} {}

  DispatchTable table;

  // Copies functions that take neither a key nor a context, and so need no thunk.
  void keep(auto... entry) noexcept { (set(entry, defaults_[entry]), ...); }

  // Sets an entry to one of gbp's own functions: see set_guarded.
  template <auto Function>
  void replace(auto entry) noexcept {
    if (defaults_[entry] != nullptr) set_guarded<Function>(table, entry);
  }

  // Sets the entries that make, copy and free a context.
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

  // Forwards functions that list parameters, and take the provider context.
  void via_provider(auto... entry) noexcept { (set(entry, provider_thunk(entry)), ...); }

  // Forwards functions whose first argument is the operation context.
  void via_context(auto... entry) noexcept { (set(entry, context_thunk(entry)), ...); }

  // Forwards functions that list parameters, and take both contexts. The operation's may be null.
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
