#pragma once

#include <openssl/core.h>

#include <array>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "context/algorithms.hpp"
#include "context/codecs.hpp"
#include "context/kem_schemes.hpp"
#include "glue/core.hpp"
#include "glue/default_provider.hpp"
#include "glue/entries.hpp"
#include "glue/lazy.hpp"
#include "glue/preference.hpp"
#include "offload/offload.hpp"

namespace gbp::provider {

struct EcGroups;

// The provider context: one for each library context that loads gbp.
class Provider {
 public:
  // Throws std::exception.
  explicit Provider(const Core& core);

  static Provider& from(void* context) noexcept { return *static_cast<Provider*>(context); }

  // The default provider's functions for one of gbp's algorithms, and the context that they take.
  [[nodiscard]] const DispatchTable& defaults(AlgorithmId id) const noexcept {
    return default_tables_[static_cast<std::size_t>(id)];
  }
  // Null if this OpenSSL lacks the scheme.
  [[nodiscard]] const KemTables* default_kem(const KemScheme& scheme) const noexcept;
  [[nodiscard]] const KemTables* default_mlkem(int set) const noexcept;
  [[nodiscard]] void* default_context() const noexcept { return default_.instance().context; }
  [[nodiscard]] OSSL_LIB_CTX* default_library() const noexcept {
    return default_.instance().library;
  }
  // For functions that only list parameters, which OpenSSL may call while it holds its locks.
  [[nodiscard]] void* listing_context() const noexcept { return default_.detached().context; }

  // gbp's functions for one of its algorithms, which take this object as their context.
  [[nodiscard]] const DispatchTable& own(AlgorithmId id) const noexcept {
    return own_tables_[static_cast<std::size_t>(id)];
  }

  [[nodiscard]] const DefaultProvider& default_provider() const noexcept { return default_; }
  // See Core::library.
  [[nodiscard]] std::optional<OSSL_LIB_CTX*> program_library() const noexcept { return library_; }
  [[nodiscard]] const auto& encoded_key_types() const noexcept { return encoded_key_types_; }

  [[nodiscard]] Offload& offload() noexcept { return offload_; }
  [[nodiscard]] const auto& copying_callback() const noexcept { return copying_callback_; }
  [[nodiscard]] const auto& ec_groups() const noexcept { return ec_groups_; }

  // A copy of the text that stays until this thread next lends one under that name.
  [[nodiscard]] const char* keep_text(const char* name, const std::string& text);

  // Null if gbp has nothing for the operation. Throws std::bad_alloc.
  [[nodiscard]] const OSSL_ALGORITHM* offered(int operation) const;
  // For OSSL_OP_DECODER or OSSL_OP_ENCODER. Throws std::bad_alloc.
  [[nodiscard]] const Codecs& codecs(int operation) const;

  // OpenSSL 3.0 drops a TLS group unless the provider that manages its keys also advertises it. So
  // gbp repeats the default provider's entries for its own key types, and adds those it lacks.
  int for_each_tls_group(OSSL_CALLBACK* callback, void* argument) const noexcept;
  // OpenSSL 3.5 does the same to ML-DSA's signature schemes.
  int for_each_tls_signature(OSSL_CALLBACK* callback, void* argument) const noexcept;

 private:
  [[nodiscard]] Settings read_settings() const;
  void offer(int operation, const OSSL_ALGORITHM& as, const DispatchTable& table);
  void offer_kem(std::size_t index);
  void offer_keys(const OSSL_ALGORITHM& as, std::string_view name, DispatchTable& table,
                  const KeyConversion* conversion);
  [[nodiscard]] bool is_left_to_openssl(const OSSL_ALGORITHM& algorithm) const noexcept;
  [[nodiscard]] bool manages(std::string_view key_type) const noexcept;
  // The default provider's entries in which `key_parameter` names one of gbp's key types.
  int repeat(const char* capability, const char* key_parameter, OSSL_CALLBACK* callback,
             void* argument) const noexcept;

  struct KeptTexts {
    std::mutex mutex{};
    std::map<std::pair<std::thread::id, std::string>, std::string> texts{};
  };

  struct Offered {
    std::vector<OSSL_ALGORITHM> algorithms;
    Lazy<std::vector<OSSL_ALGORITHM>> with_properties;  // and a terminator
  };

  Core core_;
  const std::optional<OSSL_LIB_CTX*> library_ = core_.library();
  const DefaultProvider default_{library_};
  detail::PerProcess<KeptTexts> kept_texts_;
  std::array<DispatchTable, algorithms.size()> default_tables_;
  std::array<DispatchTable, algorithms.size()> own_tables_;
  std::map<const KemScheme*, KemTables> default_kems_;
  std::list<EncodedKeyType> encoded_key_types_;
  std::vector<const KemScheme*> added_groups_;
  std::list<std::vector<OSSL_DISPATCH>> offered_tables_;
  std::map<int, Offered> offered_;  // by operation
  Lazy<Codecs> decoders_;
  Lazy<Codecs> encoders_;
  Lazy<std::shared_ptr<const EcGroups>> ec_groups_;  // see EcKeyType::bare_group
  Lazy<OSSL_CALLBACK*> copying_callback_;            // see copies_to_a_provider
  Offload offload_;
};

}  // namespace gbp::provider
