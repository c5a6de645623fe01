#pragma once

#include <openssl/core_names.h>
#include <openssl/params.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "glue/hash.hpp"
#include "keys/signed_message.hpp"
#include "keys/signer.hpp"

namespace gbp::provider {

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

  std::optional<std::span<const std::uint8_t>> finish_hash(DigestBytes& digest) const noexcept {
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
