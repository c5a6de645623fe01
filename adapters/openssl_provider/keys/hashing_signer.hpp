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

// The default provider never gives out the digest of a message. So its context judges every option,
// but gbp hashes the message, and hands it only digests.
template <const Algorithm& Id, class Key>
struct HashingSigner : Signer<Id, Key> {
  // NOLINTNEXTLINE(google-explicit-constructor): a context is made as an aggregate would be
  HashingSigner(DefaultObject<Id, signature::freectx, signature::dupctx>&& context) noexcept
      : Signer<Id, Key>{std::move(context)} {}

  Hash hash{};
  SignedMessage message{};   // what has gone into that hash
  std::string hash_query{};  // the properties by which the inner context chooses its hash

  // Call with each list that the inner context is given.
  void note_hash_query(const OSSL_PARAM* parameters) {
    const OSSL_PARAM* const given =
        OSSL_PARAM_locate_const(parameters, OSSL_SIGNATURE_PARAM_PROPERTIES);
    const char* query = nullptr;
    if (given != nullptr && OSSL_PARAM_get_utf8_string_ptr(given, &query) == 1) {
      hash_query = without_gbp(query);
    }
  }

  // Begins the hash that the inner context has chosen.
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

  // Call after the inner context has taken parameters. A change of hash ends the one in progress.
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
    // Only after a final call, such as this query for the size, may a context change its hash.
    std::size_t unused = 0;
    this->forward(signature::digest_sign_final, nullptr, &unused, 0U);
    return std::span{digest}.first(size);
  }
};

}  // namespace gbp::provider
