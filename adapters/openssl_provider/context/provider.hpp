#pragma once

#include <openssl/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "context/algorithm.hpp"
#include "context/codecs.hpp"
#include "glue/core.hpp"
#include "glue/default_provider.hpp"
#include "glue/lazy.hpp"
#include "glue/preference.hpp"
#include "offload/offload.hpp"

namespace gbp::provider {

// A TLS 1.3 group for a KEM that this OpenSSL lacks.
struct TlsGroup {
  const char* name;
  const char* key_type;
  unsigned id;
  unsigned security_bits;
};

// OpenSSL's "provider context". There is one for each library context that loads gbp. It lists the
// algorithms that gbp offers, and gives them the default provider and the way to a back end.
class Provider {
 public:
  // Throws std::exception.
  explicit Provider(const Core& core);

  static Provider& from(void* context) noexcept { return *static_cast<Provider*>(context); }

  // The next four are for the offer_*() functions, which the constructor calls.

  // Binds the algorithm, and offers it if its family is on. Does nothing if this OpenSSL lacks it.
  void offer(const Algorithm& algorithm, Algorithm::MakeTable make, const Terms& terms);
  // Offers `table` under the names and the description that `as` has. `name` is one of those.
  void offer(int operation, std::string_view name, const OSSL_ALGORITHM& as, DispatchTable table,
             const Terms& terms);
  void offer(const TlsGroup& group) { added_groups_.push_back(group); }
  // Makes an object in which an algorithm keeps what belongs to this provider.
  template <class State>
  State& add_state() {
    const auto state = std::make_shared<State>();
    states_.emplace_back(&key_of<State>, state);
    return *state;
  }

  // Requires that add_state<State>() has been called.
  template <class State>
  [[nodiscard]] const State& state() const noexcept {
    const auto found = std::ranges::find(states_, &key_of<State>, &KeyedState::first);
    return *static_cast<const State*>(found->second.get());
  }

  [[nodiscard]] const DefaultProvider& default_provider() const noexcept { return default_; }
  // The provider context that the default provider's functions take, and its library context.
  [[nodiscard]] void* default_context() const noexcept { return default_.instance().context; }
  [[nodiscard]] OSSL_LIB_CTX* default_library() const noexcept {
    return default_.instance().library;
  }
  // A context for its functions that only list parameters. Finding default_context() may take
  // OpenSSL's locks, and OpenSSL may hold those while it asks for a list.
  [[nodiscard]] void* listing_context() const noexcept { return default_.detached().context; }

  [[nodiscard]] const Core& core() const noexcept { return core_; }
  // See Core::library.
  [[nodiscard]] std::optional<OSSL_LIB_CTX*> program_library() const noexcept { return library_; }
  [[nodiscard]] const auto& encoded_key_types() const noexcept { return encoded_key_types_; }
  [[nodiscard]] Offload& offload() noexcept { return offload_; }

  // Returns a copy of the text that lasts until this thread next keeps one under that name.
  [[nodiscard]] const char* keep_text(const char* name, const std::string& text);

  // Returns null if gbp has no algorithm for the operation. Throws std::bad_alloc.
  [[nodiscard]] const OSSL_ALGORITHM* offered(int operation) const;
  // `operation` is OSSL_OP_DECODER or OSSL_OP_ENCODER. Throws std::bad_alloc.
  [[nodiscard]] const Codecs& codecs(int operation) const;

  // OpenSSL 3.0 drops a TLS group unless the provider that manages its keys also advertises it. So
  // gbp repeats the default provider's entries for its own key types, and adds those it lacks.
  int for_each_tls_group(OSSL_CALLBACK* callback, void* argument) const noexcept;
  // OpenSSL 3.5 drops ML-DSA's signature schemes in the same way.
  int for_each_tls_signature(OSSL_CALLBACK* callback, void* argument) const noexcept;

 private:
  [[nodiscard]] Settings read_settings();
  [[nodiscard]] bool is_left_to_openssl(const Terms& terms) const noexcept;
  [[nodiscard]] bool manages(std::string_view key_type) const noexcept;
  // Lists those of the default provider's entries whose `key_parameter` names a key type of gbp's.
  int forward_capability(const char* capability, const char* key_parameter, OSSL_CALLBACK* callback,
                         void* argument) const noexcept;

  // Each type of state is known by the address of its key.
  template <class State>
  static inline char key_of = 0;
  using KeyedState = std::pair<const char*, std::shared_ptr<void>>;

  struct KeptTexts {
    std::mutex mutex{};
    std::map<std::pair<std::thread::id, std::string>, std::string> texts{};
  };

  struct Offer {
    const char* names;
    const char* description;
    std::vector<OSSL_DISPATCH> table;
    Terms terms;
  };
  struct Offers {
    std::vector<Offer> all;
    Lazy<std::vector<OSSL_ALGORITHM>> listed;  // This is made when OpenSSL first asks.
  };

  Core core_;
  std::string sources_of_settings_;
  const std::optional<OSSL_LIB_CTX*> library_ = core_.library();
  const DefaultProvider default_{library_};
  detail::PerProcess<KeptTexts> kept_texts_;
  std::list<EncodedKeyType> encoded_key_types_;
  std::vector<TlsGroup> added_groups_;
  std::map<int, Offers> offers_;  // By operation.
  Lazy<Codecs> decoders_;
  Lazy<Codecs> encoders_;
  std::vector<KeyedState> states_;
  Offload offload_;
};

}  // namespace gbp::provider
