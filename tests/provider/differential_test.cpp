// The public EVP_PKEY calls, on every type of key from every origin, with gbp and without.

#include <openssl/encoder.h>

#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "key_origins.hpp"

namespace gbp::test::evp {
namespace {

// What each call gave, by a description of the call.
using Answers = std::map<std::string, std::string>;

class Questions {
 public:
  // `other` is a second key of the same kind. Of a generated key, only return values can be
  // compared.
  Questions(const Library& library, const Key& key, const Key& other, bool is_generated)
      : library_{library}, key_{key}, other_{other}, is_generated_{is_generated} {}

  Answers ask_all() {
    ask_about_the_type();
    ask_for_parameters();
    ask_for_encodings();
    ask_for_checks();
    ask_for_operations();
    ask_for_changes();
    return answers_;
  }

 private:
  void note(const std::string& call, long result, const std::string& bytes = {}) {
    const bool has_error = ERR_peek_last_error() != 0;
    ERR_clear_error();
    answers_[call] = std::to_string(result) + (result <= 0 && has_error ? " with an error " : " ") +
                     (is_generated_ ? "" : bytes);
  }
  void note(const std::string& call, const Output& made) {
    note(call, made.result, {made.bytes.begin(), made.bytes.end()});
  }
  void note_written(const std::string& call, auto write) {
    int result = 0;
    const std::string text = written([&](BIO* out) { result = write(out); });
    note(call, result, text);
  }

  static std::string text_of(const OSSL_PARAM* list) {
    std::map<std::string, std::string> sorted;
    for (; list != nullptr && list->key != nullptr; ++list) {
      const auto* const data = static_cast<const char*>(list->data);
      sorted[list->key] = data == nullptr ? "" : std::string{data, list->data_size};
    }
    std::string text;
    for (const auto& [name, value] : sorted)
      text.append(name).append("=").append(value).append(";");
    return text;
  }

  void ask_about_the_type() {
    EVP_PKEY* const key = key_.get();
    note("bits", EVP_PKEY_get_bits(key));
    note("security bits", EVP_PKEY_get_security_bits(key));
    note("size", EVP_PKEY_get_size(key));
    note("id", EVP_PKEY_get_id(key));
    note("base id", EVP_PKEY_get_base_id(key));
    note("can sign", EVP_PKEY_can_sign(key));
    note("missing parameters", EVP_PKEY_missing_parameters(key));
    note("type name", 1, EVP_PKEY_get0_type_name(key));
    std::array<char, 80> name{};
    int result = EVP_PKEY_get_default_digest_name(key, name.data(), name.size());
    note("default digest", result, name.data());
    result = EVP_PKEY_get_group_name(key, name.data(), name.size(), nullptr);
    note("group", result, name.data());
    note("supports SHA-256",
         EVP_PKEY_digestsign_supports_digest(key, library_.get(), "SHA256", nullptr));
  }

  void ask_for_parameters() {
    EVP_PKEY* const key = key_.get();
    note("gettable", 1, text_of(EVP_PKEY_gettable_params(key)));
    note("settable", 1, text_of(EVP_PKEY_settable_params(key)));
    for (const OSSL_PARAM* known = EVP_PKEY_gettable_params(key);
         known != nullptr && known->key != nullptr; ++known) {
      std::string room(known->data_type == OSSL_PARAM_INTEGER ? sizeof(int) : 8192, '\0');
      std::array list{
          OSSL_PARAM{known->key, known->data_type, room.data(), room.size(), OSSL_PARAM_UNMODIFIED},
          OSSL_PARAM_construct_end()};
      const int result = EVP_PKEY_get_params(key, list.data());
      note(std::string{"parameter "} + known->key,
           result == 1 ? 1 + OSSL_PARAM_modified(list.data()) : result, room);
    }
    for (const int selection : selections) {
      OSSL_PARAM* list = nullptr;
      const int result = EVP_PKEY_todata(key, selection, &list);
      note("data " + std::to_string(selection), result, text_of(ParameterList{list}.get()));
    }
    for (const auto get : {EVP_PKEY_get_raw_private_key, EVP_PKEY_get_raw_public_key}) {
      note(
          get == EVP_PKEY_get_raw_public_key ? "raw public" : "raw private",
          output(8192, [&](unsigned char* out, std::size_t* size) { return get(key, out, size); }));
    }
  }

  void ask_for_encodings() {
    EVP_PKEY* const key = key_.get();
    note_written("print public",
                 [&](BIO* out) { return EVP_PKEY_print_public(out, key, 0, nullptr); });
    note_written("print private",
                 [&](BIO* out) { return EVP_PKEY_print_private(out, key, 0, nullptr); });
    note_written("print parameters",
                 [&](BIO* out) { return EVP_PKEY_print_params(out, key, 0, nullptr); });
    note_written("i2d private", [&](BIO* out) { return i2d_PrivateKey_bio(out, key); });
    note_written("i2d public", [&](BIO* out) {
#ifdef GBP_ADDRESS_SANITIZER
      // Unmodified OpenSSL leaks an explicit curve's parameters when the key has no point to write.
      std::optional<__lsan::ScopedDisabler> leak_is_expected;
      if (EVP_PKEY_is_a(key, "EC") == 1 && octets(key_, "pub").empty()) leak_is_expected.emplace();
#endif
      return i2d_PUBKEY_bio(out, key);
    });
    note_written("i2d parameters", [&](BIO* out) { return i2d_KeyParams_bio(out, key); });
    note_written("traditional PEM", [&](BIO* out) {
      return PEM_write_bio_PrivateKey_traditional(out, key, nullptr, nullptr, 0, nullptr, nullptr);
    });
    const bool has_public_half = !octets(key_, OSSL_PKEY_PARAM_PUB_KEY).empty();
    for (const char* format : {"PEM", "MSBLOB", "blob"}) {
      // Unmodified OpenSSL 3.0.13 crashes on writing a point that is not there.
      if (format == std::string_view{"blob"} && !has_public_half) continue;
      for (const int selection : selections) {
        // Unmodified OpenSSL crashes on writing the private half of a public key in that format.
        if (format == std::string_view{"MSBLOB"} && selection == EVP_PKEY_KEYPAIR) continue;
        note_written(format + std::to_string(selection), [&](BIO* out) {
          const support::Handle<OSSL_ENCODER_CTX, OSSL_ENCODER_CTX_free> encoder{
              OSSL_ENCODER_CTX_new_for_pkey(key, selection, format, nullptr, nullptr)};
          return OSSL_ENCODER_to_bio(encoder.get(), out);
        });
      }
    }
  }

  void ask_for_checks() {
    const KeyContext context = context_for(library_, key_);
    note("public check", EVP_PKEY_public_check(context.get()));
    note("private check", EVP_PKEY_private_check(context.get()));
    note("pairwise check", EVP_PKEY_pairwise_check(context.get()));
    note("parameter check", EVP_PKEY_param_check(context.get()));
  }

  // Each result is random, so it is undone with the same key.
  void ask_for_operations() {
    // Unmodified OpenSSL 3.0.13 crashes on signing with an SM2 key that has no private half.
    if (EVP_PKEY_is_a(key_.get(), "SM2") == 1 && !answers_["private check"].starts_with('1'))
      return;
    const Blob message(20, 7);
    for (const char* hash : {static_cast<const char*>(nullptr), "SHA256", "SM3"}) {
      const HashContext signer{EVP_MD_CTX_new()};
      const HashContext verifier{EVP_MD_CTX_new()};
      const std::string with = hash == nullptr ? "" : hash;
      const auto starts = [&](auto init, const HashContext& context) {
        return init(context.get(), nullptr, hash, library_.get(), nullptr, key_.get(), nullptr) ==
               1;
      };
      const Output signature =
          starts(EVP_DigestSignInit_ex, signer) ? Scheme::sign(signer, message, 8192) : Output{-9};
      note("sign " + with, signature.result);
      note("verify " + with,
           !starts(EVP_DigestVerifyInit_ex, verifier)
               ? -9
               : EVP_DigestVerify(verifier.get(), signature.bytes.data(), signature.bytes.size(),
                                  message.data(), message.size()));
    }

    const KeyContext context = context_for(library_, key_);
    EVP_PKEY_CTX* const use = context.get();
    const bool derives =
        EVP_PKEY_derive_init(use) == 1 && EVP_PKEY_derive_set_peer(use, other_.get()) == 1;
    note("derive", derives ? secret_from(context) : Output{-9});

    const Output sealed = output(8192, [&](unsigned char* out, std::size_t* size) {
      return EVP_PKEY_encrypt_init(use) != 1
                 ? -9
                 : EVP_PKEY_encrypt(use, out, size, message.data(), message.size());
    });
    note("encrypt", sealed.result);
    note("decrypt", output(8192, [&](unsigned char* out, std::size_t* size) {
           return EVP_PKEY_decrypt_init(use) != 1
                      ? -9
                      : EVP_PKEY_decrypt(use, out, size, sealed.bytes.data(), sealed.bytes.size());
         }));

    Blob secret(8192);
    std::size_t secret_size = secret.size();
    const Output capsule = output(8192, [&](unsigned char* out, std::size_t* size) {
      return EVP_PKEY_encapsulate_init(use, nullptr) != 1
                 ? -9
                 : EVP_PKEY_encapsulate(use, out, size, secret.data(), &secret_size);
    });
    note("encapsulate", capsule.result);
    if (capsule.result != 1) return;
    secret.resize(secret_size);
    const Output found = output(8192, [&](unsigned char* out, std::size_t* size) {
      return EVP_PKEY_decapsulate_init(use, nullptr) != 1
                 ? -9
                 : EVP_PKEY_decapsulate(use, out, size, capsule.bytes.data(), capsule.bytes.size());
    });
    note("decapsulate", found.result == 1 && found.bytes != secret ? 2 : found.result);
  }

  void ask_for_changes() {
    const Key blank{EVP_PKEY_new()};
    note("copy parameters", EVP_PKEY_copy_parameters(blank.get(), key_.get()));
    const Key copy{EVP_PKEY_dup(key_.get())};
    note("copy", copy ? EVP_PKEY_eq(copy.get(), key_.get()) : -9);
    const Blob share = octets(other_, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY);
    ERR_clear_error();
    if (!copy || share.empty()) return;
    note("set share", EVP_PKEY_set1_encoded_public_key(copy.get(), share.data(), share.size()));
    note("changed", EVP_PKEY_eq(copy.get(), other_.get()));
  }

  static constexpr std::array selections{EVP_PKEY_KEYPAIR, EVP_PKEY_PUBLIC_KEY,
                                         EVP_PKEY_KEY_PARAMETERS};

  const Library& library_;
  const Key& key_;
  const Key& other_;
  const bool is_generated_;
  Answers answers_;
};

Answers all_answers(const Library& library, const KeyForms& forms, const KeyForms& second) {
  Answers all;
  Key other = from_pem(library, second.private_pem);
  if (!other) other = from_share(library, second);
  const auto keys = keys_from_every_origin(library, forms);
  for (const auto& [origin, key] : keys) {
    all[origin] = key ? "made" : "none";
    if (!key) continue;
    for (const auto& [call, answer] :
         Questions{library, key, other, origin == "generated"}.ask_all()) {
      all[std::string{origin}.append(": ").append(call)] = answer;
    }
    for (const auto& [second_origin, second_key] : keys) {
      if (!second_key) continue;
      std::ostringstream results;
      results << EVP_PKEY_eq(key.get(), second_key.get()) << ' '
              << EVP_PKEY_parameters_eq(key.get(), second_key.get()) << ' '
              << EVP_PKEY_copy_parameters(key.get(), second_key.get());
      all[std::string{origin}.append(" against ").append(second_origin)] = results.str();
      ERR_clear_error();
    }
  }
  return all;
}

std::vector<KeyKind> every_kind() {
  const auto small = std::pair{"rsa_keygen_bits", "1024"};
  std::vector<KeyKind> kinds{
      {"X25519"},
      {"ED25519"},
      {"EC", {{"group", "P-256"}}},
      {"EC", {{"group", "P-256"}, {"point-format", "compressed"}}},
      {"EC", {{"group", "P-256"}, {"encoding", "explicit"}}},
      {"EC", {{"group", "P-384"}}},
      {"EC", {{"group", "P-521"}}},
      {"EC", {{"group", "sect233k1"}}},
      {"EC", {{"group", "SM2"}}},
      {"RSA", {{"rsa_keygen_bits", "2048"}}},
      {"RSA", {small, {"rsa_keygen_primes", "3"}}},
      {"RSA-PSS", {small}},
      {"RSA-PSS", {small, {"rsa_pss_keygen_md", "SHA256"}, {"rsa_pss_keygen_mgf1_md", "SHA384"}}},
  };
  if (is_at_least(5)) {
    for (const char* type :
         {"ML-KEM-512", "ML-KEM-768", "ML-KEM-1024", "X25519MLKEM768", "SecP256r1MLKEM768",
          "SecP384r1MLKEM1024", "ML-DSA-44", "ML-DSA-65", "ML-DSA-87"}) {
      kinds.push_back({type});
    }
  }
  return kinds;
}

TEST_CASE_FIXTURE(Compared, "every call on every key gives what unmodified OpenSSL gives" *
                                doctest::test_suite("differential")) {
  for (const KeyKind& kind : every_kind()) {
    std::string name = kind.type;
    for (const auto& option : kind.options) name.append(" ").append(option.second);
    const KeyForms forms{unmodified, kind};
    const KeyForms second{unmodified, kind};
    Answers expected = all_answers(unmodified, forms, second);
    Answers found = all_answers(offloaded, forms, second);
    // OpenSSL 4.0.1 fails to copy its own keys of these types, so it has no answers to compare
    // with.
    if (OPENSSL_version_major() > 3 && name.find("KEM") != std::string::npos) {
      const auto is_about_a_copy = [](const auto& answer) {
        const std::string& call = answer.first;
        return call.starts_with("copy") || call.ends_with(" copy") ||
               call.ends_with(": set share") || call.ends_with(": changed");
      };
      std::erase_if(expected, is_about_a_copy);
      std::erase_if(found, is_about_a_copy);
    }
    CHECK(expected.size() > 100);
    CHECK(found.size() == expected.size());
    for (const auto& [call, answer] : expected) {
      if (found[call] == answer) continue;
      FAIL_CHECK(name << ", " << call << ": " << found[call].substr(0, 60) << " | and not | "
                      << answer.substr(0, 60));
    }
  }
  CHECK(counts(offloaded, "rsa2048_private").backend > 0);
}

}  // namespace
}  // namespace gbp::test::evp
