// What a client sends to have gbpd sign with a held key, and what it gets back.
//
// A request names a scheme, and has a digest or a message. It has no place for a nonce, a salt, a
// blinding value or a padded block, because a client that chose those could learn the key or
// decrypt with it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "gbp/buffer.hpp"

namespace gbp::held {

// The SHA-256 of a key's SubjectPublicKeyInfo.
using KeyName = std::array<std::uint8_t, 32>;
// A random value that shows that a client could read the key's reference.
using Token = std::array<std::uint8_t, 32>;

enum class Scheme : std::uint8_t {
  ecdsa = 1,      // of a digest of any hash; the signature is in DER
  rsa_pkcs1 = 2,  // of a digest
  rsa_pss = 3,    // of a digest
  ed25519 = 4,    // of a whole message
  mldsa = 5,      // of mu, which is FIPS 204's hash of the public key and the message
};

// A row of `hashes`.
enum class Hash : std::uint8_t {};

struct HashFacts {
  const char* name;  // OpenSSL's
  std::size_t size;
};

// The first seven are in the order of sha::Hash. Their positions are part of the protocol.
inline constexpr auto hashes = std::to_array<HashFacts>({{"SHA1", 20},
                                                         {"SHA2-224", 28},
                                                         {"SHA2-256", 32},
                                                         {"SHA2-384", 48},
                                                         {"SHA2-512", 64},
                                                         {"SHA2-512/224", 28},
                                                         {"SHA2-512/256", 32},
                                                         {"SHA3-224", 28},
                                                         {"SHA3-256", 32},
                                                         {"SHA3-384", 48},
                                                         {"SHA3-512", 64}});

// Null if the value names no hash.
constexpr const HashFacts* facts_of(Hash hash) noexcept {
  const auto row = static_cast<std::size_t>(hash);
  return row < hashes.size() ? &hashes[row] : nullptr;
}

// Ed25519 cannot sign a digest in place of its message, so the whole message has to be sent.
inline constexpr std::size_t longest_input = std::size_t{16} << 20;

struct RequestHeader {
  KeyName key{};
  Token token{};
  Scheme scheme{};
  Hash hash{};       // for RSA
  Hash mask_hash{};  // for PSS
  std::uint8_t unused = 0;
  std::uint32_t salt_size = 0;  // for PSS
  // Tells the gateway's clients apart, so that gbpd's CPU can serve them in turn.
  std::uint32_t flow = 0;
};
static_assert(sizeof(RequestHeader) == 76);

struct Request {
  RequestHeader header;
  Buffer input;
};

enum class Outcome : std::uint8_t {
  signature = 1,
  unknown_key = 2,
  retired = 3,
  wrong_token = 4,
  not_allowed = 5,
  bad_request = 6,
  damaged_key = 7,
  overloaded = 8,
  no_key_host = 9,
  no_daemon = 10,  // gbpd itself says so while it stops, and the client then asks its successor
  not_for_this_host = 11,
};

struct OutcomeText {
  std::string_view label;  // for metrics
  const char* sentence;
};

inline constexpr auto outcome_texts = std::to_array<OutcomeText>({
    {"unknown", "gbpd gave an answer that this release does not know"},
    {"signature", "it was signed"},
    {"unknown_key", "gbpd does not hold this key; see `gbp key list`, and gbpd's option --keys"},
    {"retired", "this key is retired; `gbp key restore` undoes that"},
    {"wrong_token", "this reference is not the one for gbpd's key; see `gbp key reference`"},
    {"not_allowed", "this client is not among those who may use the key; see `gbp key allow`"},
    {"bad_request", "the scheme, the hash, the salt or the input's size does not suit the key"},
    {"damaged_key", "gbpd cannot read its file of this key; its log says why"},
    {"overloaded", "gbpd, or its key host, has too much to do"},
    {"no_key_host", "gbpd cannot reach a key host; its log says why"},
    {"no_daemon", "gbpd is not running"},
    {"not_for_this_host",
     "the key host lacks this key, or the key does not list this client's certificate; see `gbp "
     "key allow`"},
});

// Its row in `outcome_texts`, which is the first for a number that this release does not know.
constexpr std::size_t index_of(Outcome outcome) noexcept {
  const auto row = static_cast<std::size_t>(outcome);
  return row < outcome_texts.size() ? row : 0;
}

constexpr const OutcomeText& text_of(Outcome outcome) noexcept {
  return outcome_texts[index_of(outcome)];
}

// Zero for a label that this release does not know.
constexpr Outcome outcome_named(std::string_view label) noexcept {
  for (std::size_t row = 0; row < outcome_texts.size(); ++row) {
    if (outcome_texts[row].label == label) return static_cast<Outcome>(row);
  }
  return {};
}

struct Answer {
  Outcome outcome = Outcome::no_daemon;
  std::vector<std::uint8_t> signature{};
  const char* detail = nullptr;  // a string literal that says more than the outcome does

  explicit operator bool() const noexcept { return outcome == Outcome::signature; }
  [[nodiscard]] const char* why() const noexcept {
    return detail != nullptr ? detail : text_of(outcome).sentence;
  }
};

}  // namespace gbp::held
