#include "support/steps.hpp"

#include <openssl/rand.h>
#include <openssl/rsa.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "gbp/ops/ed25519.hpp"
#include "gbp/ops/mldsa.hpp"
#include "gbp/ops/x25519.hpp"
#include "support/rsa_keys.hpp"

namespace gbp::support {
namespace {

using Message = std::array<std::uint8_t, 130>;

template <class Array>
Array random_bytes() {
  Array bytes{};
  require(RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) == 1, "no randomness");
  return bytes;
}

MakeStep keygen(const Library& library, const char* type, const char* group = nullptr) {
  return [&library, type, group]() -> Step {
    return [generator = share(key_generator(library, type, group))] {
      return generate(*generator) != nullptr;
    };
  };
}

template <std::size_t SecretSize>
struct ExchangeCase {
  Key mine, theirs;
  std::array<std::uint8_t, SecretSize> secret{};
};

// make_keys(reference) gives two raw keys, and import_keys(library, keys) makes a case of them.
MakeStep derivations(const Library& library, auto make_keys, auto import_keys) {
  const auto make_case = [&](const Library& reference) {
    const auto keys = make_keys(reference);
    const auto same = import_keys(reference, keys);
    auto one = import_keys(library, keys);
    require(derive_into(exchange(reference, same.mine, same.theirs), one.secret),
            "the default provider cannot derive");
    return one;
  };
  return steps_over_cases(make_case, [&library](const auto& one) {
    const auto context = share(exchange(library, one.mine, one.theirs));
    return [context, raw = context->get(), expected = one.secret] {
      std::remove_const_t<decltype(expected)> secret{};
      std::size_t size = secret.size();
      return EVP_PKEY_derive(raw, secret.data(), &size) == 1 && secret == expected;
    };
  });
}

MakeStep x25519_derive(const Library& library) {
  const auto make_keys = [](const Library& reference) {
    x25519::KeyPair peer{};
    export_raw(generate(key_generator(reference)), peer.private_key, peer.public_key);
    return x25519::Exchange{random_bytes<x25519::PrivateKey>(), peer.public_key};
  };
  return derivations(library, make_keys, [](const Library& into, const x25519::Exchange& keys) {
    return ExchangeCase<32>{import_raw_private(into, "X25519", keys.mine),
                            import_raw_public(into, "X25519", keys.theirs)};
  });
}

// `Pair` is the KeyPair of P-256 or P-384.
template <class Pair>
Pair ec_pair(const Library& reference) {
  const char* const curve = std::is_same_v<Pair, p256::KeyPair> ? "P-256" : "P-384";
  return export_ec_key<Pair>(generate(key_generator(reference, "EC", curve)));
}

template <class Pair>
MakeStep ecdh(const Library& library) {
  const auto make_keys = [](const Library& reference) {
    return Pair{ec_pair<Pair>(reference).private_key, ec_pair<Pair>(reference).public_key};
  };
  return derivations(library, make_keys, [](const Library& into, const Pair& keys) {
    return ExchangeCase<sizeof keys.private_key>{import_ec_key(into, keys.private_key, {}),
                                                 import_ec_key(into, {}, keys.public_key)};
  });
}

// Both curves sign a digest of SHA-256.
template <class Pair>
struct EcdsaCase {
  Pair pair;
  Message message = random_bytes<Message>();
  std::array<std::uint8_t, 104> der{};
  std::size_t der_size = der.size();
  Key key{};

  bool sign(EVP_PKEY_CTX* signer, std::span<std::uint8_t> to, std::size_t& size) const {
    size = to.size();
    return EVP_PKEY_sign(signer, to.data(), &size, sha256(message).data(), sizeof(p256::Digest)) ==
           1;
  }
  bool verify(EVP_PKEY_CTX* verifier, ByteView signature) const {
    return EVP_PKEY_verify(verifier, signature.data(), signature.size(), sha256(message).data(),
                           sizeof(p256::Digest)) == 1;
  }
};

template <class Pair>
MakeStep ecdsa_sign(const Library& library) {
  const auto make_case = [&](const Library& reference) {
    EcdsaCase<Pair> one{ec_pair<Pair>(reference)};
    one.key = import_ec_key(library, one.pair.private_key, {});
    return one;
  };
  return steps_over_cases(make_case, [&library, reference = std::make_shared<const Library>()](
                                         const EcdsaCase<Pair>& one) {
    const auto context = share(digest_signer(library, one.key));
    return [&one, reference, context, raw = context->get()] {
      static thread_local unsigned count = 0;
      decltype(one.der) der{};
      std::size_t size = 0;
      if (!one.sign(raw, der, size)) return false;
      if (count++ % 16384 != 0) return true;
      const KeyContext verifier =
          digest_verifier(*reference, import_ec_key(*reference, {}, one.pair.public_key));
      return one.verify(verifier.get(), std::span{der}.first(size));
    };
  });
}

template <class Pair>
MakeStep ecdsa_verify(const Library& library) {
  const auto make_case = [&](const Library& reference) {
    EcdsaCase<Pair> one{ec_pair<Pair>(reference)};
    const KeyContext signer =
        digest_signer(reference, import_ec_key(reference, one.pair.private_key, {}));
    require(one.sign(signer.get(), one.der, one.der_size), "the default provider cannot sign");
    one.key = import_ec_key(library, {}, one.pair.public_key);
    return one;
  };
  return steps_over_cases(make_case, [&library](const EcdsaCase<Pair>& one) {
    const auto context = share(digest_verifier(library, one.key));
    return [&one, context, raw = context->get()] {
      return one.verify(raw, std::span{one.der}.first(one.der_size));
    };
  });
}

template <class Signature>
struct SignedMessage {
  Signature signature{};
  Message message{};
  Key key;

  // Both initialise the context again with its own key, so that it can be reused.
  bool sign(EVP_MD_CTX* signer, Signature& to) const {
    std::size_t size = to.size();
    return EVP_DigestSignInit(signer, nullptr, nullptr, nullptr, nullptr) == 1 &&
           EVP_DigestSign(signer, to.data(), &size, message.data(), message.size()) == 1;
  }
  bool verify(EVP_MD_CTX* verifier, const Signature& claimed) const {
    return EVP_DigestVerifyInit(verifier, nullptr, nullptr, nullptr, nullptr) == 1 &&
           EVP_DigestVerify(verifier, claimed.data(), claimed.size(), message.data(),
                            message.size()) == 1;
  }
};

MakeStep verifications(const Library& library, auto make_case) {
  return steps_over_cases(make_case, [&library](const auto& one) {
    const auto context = share(one_shot_verifier(library, one.key));
    return [&one, context, raw = context->get()] { return one.verify(raw, one.signature); };
  });
}

using EddsaCase = SignedMessage<ed25519::Signature>;

EddsaCase eddsa_case(const Library& reference, const Library& library) {
  const auto seed = random_bytes<ed25519::PrivateKey>();
  EddsaCase one{{}, random_bytes<Message>(), import_raw_private(reference, "ED25519", seed)};
  require(one.sign(one_shot_signer(reference, one.key).get(), one.signature),
          "the default provider cannot sign");
  one.key = import_raw_private(library, "ED25519", seed);
  return one;
}

MakeStep ed25519_sign(const Library& library) {
  const auto make_case = [&](const Library& reference) { return eddsa_case(reference, library); };
  return steps_over_cases(make_case, [&library](const EddsaCase& one) {
    const auto context = share(one_shot_signer(library, one.key));
    return [&one, context, raw = context->get()] {
      ed25519::Signature signature{};
      return one.sign(raw, signature) && signature == one.signature;
    };
  });
}

MakeStep ed25519_verify(const Library& library) {
  return verifications(library,
                       [&](const Library& reference) { return eddsa_case(reference, library); });
}

constexpr const char* ml_dsa_65 = "ML-DSA-65";
using MlDsaCase = SignedMessage<mldsa::Signature<65>>;

MlDsaCase mldsa_case(const Library& reference, const Library& library) {
  MlDsaCase one{{}, random_bytes<Message>(), generate(key_generator(reference, ml_dsa_65))};
  require(one.sign(one_shot_signer(reference, one.key).get(), one.signature),
          "the default provider cannot sign");
  mldsa::ExpandedPair<65> pair{};
  export_raw(one.key, pair.expanded_key, pair.public_key);
  one.key = import_raw_private(library, ml_dsa_65, pair.expanded_key);
  return one;
}

// The signatures are hedged and all use one key, as a server's do.
MakeStep mldsa_sign(const Library& library) {
  const auto reference = std::make_shared<const Library>();
  const auto one = std::make_shared<const MlDsaCase>(mldsa_case(*reference, library));
  mldsa::ExpandedPair<65> pair{};
  export_raw(one->key, pair.expanded_key, pair.public_key);
  return [&library, reference, one, public_key = share(pair.public_key)]() -> Step {
    const auto context = share(one_shot_signer(library, one->key));
    return [reference, one, public_key, context, signature = share(mldsa::Signature<65>{})] {
      static thread_local unsigned count = 0;
      if (!one->sign(context->get(), *signature)) return false;
      if (count++ % 16384 != 0) return true;
      const Key key = import_raw_public(*reference, ml_dsa_65, *public_key);
      return one->verify(one_shot_verifier(*reference, key).get(), *signature);
    };
  };
}

MakeStep mldsa_verify(const Library& library) {
  return verifications(library,
                       [&](const Library& reference) { return mldsa_case(reference, library); });
}

KeyContext with_pss(KeyContext context) {
  require(EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_PSS_PADDING) == 1 &&
              EVP_PKEY_CTX_set_signature_md(context.get(), EVP_sha256()) == 1 &&
              EVP_PKEY_CTX_set_rsa_pss_saltlen(context.get(), RSA_PSS_SALTLEN_DIGEST) == 1,
          "cannot choose PSS");
  return context;
}

// One RSA key, as a server has. Each thread gets its own copy, because threads that shared one
// would queue for the lock on OpenSSL's blinding values.
class RsaCase {
 public:
  explicit RsaCase(int bits) : numbers_{seeded_rsa_numbers(bits)} {}

  const Message message = random_bytes<Message>();

  KeyContext signer(const Library& library) {
    const std::lock_guard lock{mutex_};
    Key& key = copies_[std::this_thread::get_id()];
    if (!key) key = import_key(library, numbers_);
    return with_pss(digest_signer(library, key));
  }

  [[nodiscard]] bool verifies(ByteView signature) const {
    const KeyContext verifier =
        with_pss(digest_verifier(reference_, import_key(reference_, numbers_)));
    return EVP_PKEY_verify(verifier.get(), signature.data(), signature.size(),
                           sha256(message).data(), sizeof(p256::Digest)) == 1;
  }

 private:
  const Library reference_;
  const RsaNumbers numbers_;
  std::mutex mutex_;
  std::map<std::thread::id, Key> copies_;
};

template <int Bits>
MakeStep rsa_private(const Library& library) {
  return [&library, one = std::make_shared<RsaCase>(Bits)]() -> Step {
    const auto context = share(one->signer(library));
    return [one, context, raw = context->get()] {
      static thread_local unsigned count = 0;
      rsa::Block<Bits> signature{};
      std::size_t size = signature.size();
      return EVP_PKEY_sign(raw, signature.data(), &size, sha256(one->message).data(),
                           sizeof(p256::Digest)) == 1 &&
             (count++ % 16384 != 0 || one->verifies(signature));
    };
  };
}

constexpr const char* ml_kem_768 = "ML-KEM-768";
constexpr const char* hybrid_kem = "X25519MLKEM768";

constexpr std::array list{
    Steps{x25519::Keygen::name, [](const Library& library) { return keygen(library, "X25519"); }},
    Steps{x25519::Derive::name, &x25519_derive},
    Steps{p256::Keygen::name,
          [](const Library& library) { return keygen(library, "EC", "P-256"); }},
    Steps{p256::Derive::name, &ecdh<p256::KeyPair>},
    Steps{p256::Sign::name, &ecdsa_sign<p256::KeyPair>},
    Steps{p256::Verify::name, &ecdsa_verify<p256::KeyPair>},
    Steps{p384::Derive::name, &ecdh<p384::KeyPair>, true},
    Steps{p384::Sign::name, &ecdsa_sign<p384::KeyPair>, true},
    Steps{p384::Verify::name, &ecdsa_verify<p384::KeyPair>, true},
    Steps{ed25519::Keygen::name, [](const Library& library) { return keygen(library, "ED25519"); }},
    Steps{ed25519::Sign::name, &ed25519_sign},
    Steps{ed25519::Verify::name, &ed25519_verify},
    Steps{rsa::Private<2048>::name, &rsa_private<2048>, true},
    Steps{rsa::Private<3072>::name, &rsa_private<3072>, true},
    Steps{rsa::Private<4096>::name, &rsa_private<4096>, true},
    kem_steps<kem_keygen, ml_kem_768>("mlkem768_keygen"),
    kem_steps<kem_encaps, ml_kem_768>("mlkem768_encaps"),
    kem_steps<kem_decaps, ml_kem_768>("mlkem768_decaps"),
    kem_steps<kem_encaps, hybrid_kem>("x25519mlkem768_encaps"),
    // ML-DSA comes last, because all_steps() cuts the list there if OpenSSL lacks it.
    Steps{mldsa::Keygen<65>::name,
          [](const Library& library) { return keygen(library, ml_dsa_65); }, true},
    Steps{mldsa::Sign<65>::name, &mldsa_sign, true},
    Steps{mldsa::Verify<65>::name, &mldsa_verify, true},
};

}  // namespace

std::span<const Steps> all_steps() {
  const bool has_all = has_mldsa(Library{});
  ERR_clear_error();
  const auto is_lacking = [&](const Steps& steps) {
    return !has_all && steps.operation.starts_with("mldsa");
  };
  return {list.begin(), std::ranges::find_if(list, is_lacking)};
}

}  // namespace gbp::support
