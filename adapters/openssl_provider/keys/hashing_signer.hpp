// What the contexts of ECDSA and RSA share, which sign a digest.
#pragma once

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/params.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "keys/signer.hpp"
#include "support/handles.hpp"

namespace gbp::provider {

using DigestBytes = std::array<std::uint8_t, EVP_MAX_MD_SIZE>;

// Room for the answer when a context is asked which hash it uses.
struct HashName {
  std::array<char, 64> text{};

  [[nodiscard]] bool empty() const noexcept { return text[0] == '\0'; }
  OSSL_PARAM parameter(const char* key) noexcept {
    return OSSL_PARAM_construct_utf8_string(key, text.data(), text.size() - 1);
  }
};

// Owns a hash in progress, or none. A copy goes on from the same state.
class Hash {
 public:
  Hash() = default;
  Hash(const Hash& other) : size_{other.size_} {
    if (other.get() != nullptr && EVP_MD_CTX_copy_ex(context(), other.get()) != 1) {
      throw std::bad_alloc{};
    }
  }
  Hash(Hash&&) noexcept = default;
  Hash& operator=(const Hash&) = delete;
  Hash& operator=(Hash&&) = delete;
  ~Hash() = default;

  bool begin(OSSL_LIB_CTX* library, const HashName& name, const char* query,
             const OSSL_PARAM* parameters = nullptr) {
    const support::Handle<EVP_MD, EVP_MD_free> algorithm{
        EVP_MD_fetch(library, name.text.data(), query)};
    if (!algorithm || EVP_DigestInit_ex2(context(), algorithm.get(), parameters) != 1) drop();
    size_ = get() == nullptr ? 0 : static_cast<std::size_t>(EVP_MD_get_size(algorithm.get()));
    return get() != nullptr;
  }

  void drop() noexcept { context_.reset(); }

  // Returns null if no hash is in progress.
  [[nodiscard]] EVP_MD_CTX* get() const noexcept { return context_.get(); }

  // These require that begin() has succeeded. The call hashes a whole message from the start.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  void operator()(ByteView message, MutableBytes digest) const {
    if (EVP_DigestInit_ex2(get(), nullptr, nullptr) != 1 ||
        EVP_DigestUpdate(get(), message.data(), message.size()) != 1 ||
        EVP_DigestFinal_ex(get(), digest.data(), nullptr) != 1) {
      throw std::runtime_error{"cannot hash"};
    }
  }

 private:
  EVP_MD_CTX* context() {
    if (!context_) context_.reset(EVP_MD_CTX_new());
    if (!context_) throw std::bad_alloc{};
    return get();
  }

  support::Handle<EVP_MD_CTX, EVP_MD_CTX_free> context_;
  std::size_t size_ = 0;
};

// The base of a signature context that signs a digest. The default provider never gives out the
// digest of a message. So its context checks every option, but gbp hashes the message, and hands it
// only digests.
template <const Algorithm& Id, class Key>
struct HashingSigner : Signer<Id, Key> {
  // NOLINTNEXTLINE(google-explicit-constructor): a context is made as an aggregate would be
  HashingSigner(DefaultObject<Id, signature::freectx, signature::dupctx>&& context) noexcept
      : Signer<Id, Key>{std::move(context)} {}

  Hash hash{};
  SignedMessage message{};   // It sees all that goes into the hash.
  std::string hash_query{};  // The properties by which the default provider chooses its hash.

  // Call this with each list that the default provider's context is given.
  void note_hash_query(const OSSL_PARAM* parameters) {
    const OSSL_PARAM* const given =
        OSSL_PARAM_locate_const(parameters, OSSL_SIGNATURE_PARAM_PROPERTIES);
    const char* query = nullptr;
    if (given != nullptr && OSSL_PARAM_get_utf8_string_ptr(given, &query) == 1) {
      hash_query = without_gbp(query);
    }
  }

  // Begins the hash that the default provider's context has chosen.
  bool begin_hash(const OSSL_PARAM* parameters) {
    message = {};
    HashName name{};
    std::array chosen{name.parameter(OSSL_SIGNATURE_PARAM_DIGEST), OSSL_PARAM_construct_end()};
    return this->forward(signature::get_ctx_params, chosen.data()) == 1 &&
           hash.begin(this->provider().default_library(), name, query_or_null(hash_query),
                      parameters);
  }

  // Requires a hash in progress.
  int update_hash(const unsigned char* bytes, std::size_t size) noexcept {
    message.add({bytes, size});
    return EVP_DigestUpdate(hash.get(), bytes, size);
  }

  // Call this after the default provider's context has taken parameters. If they changed its hash,
  // it refuses an update, and the hash in progress here ends too.
  void follow_hash() noexcept {
    if (hash.get() != nullptr && this->forward(signature::digest_sign_update, nullptr, 0U) != 1) {
      hash.drop();
    }
  }

  std::optional<ByteView> finish_hash(DigestBytes& digest) const noexcept {
    unsigned size = 0;
    if (hash.get() == nullptr || EVP_DigestFinal_ex(hash.get(), digest.data(), &size) != 1) {
      return std::nullopt;
    }
    // The default provider's context may change its hash only after a final call, so make a cheap
    // one.
    std::size_t unused = 0;
    this->forward(signature::digest_sign_final, nullptr, &unused, 0U);
    return std::span{digest}.first(size);
  }
};

}  // namespace gbp::provider
