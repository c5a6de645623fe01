// X25519 and Ed25519 with OpenSSL's code.

#include <openssl/core_names.h>

#include <array>
#include <atomic>
#include <memory>

#include "cpu_kernel.hpp"

namespace gbp::openssl::detail {

OSSL_LIB_CTX* default_library() {
  static constinit std::atomic<support::LibraryContext*> library{nullptr};
  return publish_once(library,
                      [] {
                        auto made = std::make_unique<support::LibraryContext>(OSSL_LIB_CTX_new());
                        if (!*made) throw std::bad_alloc{};
                        return made;
                      })
      .get();
}

namespace {

OSSL_PARAM part_named(const char* name, const std::array<std::uint8_t, 32>& bytes) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): an import only reads it
  return OSSL_PARAM_construct_octet_string(name, const_cast<std::uint8_t*>(bytes.data()),
                                           bytes.size());
}

// Without a public key OpenSSL computes one, which takes as long as the operation itself.
support::Key key_from(const KeyImporter& import, const std::array<std::uint8_t, 32>* private_key,
                      const std::array<std::uint8_t, 32>* public_key) {
  std::array<OSSL_PARAM, 3> parts{};
  std::size_t count = 0;
  if (private_key != nullptr)
    parts.at(count++) = part_named(OSSL_PKEY_PARAM_PRIV_KEY, *private_key);
  if (public_key != nullptr) parts.at(count++) = part_named(OSSL_PKEY_PARAM_PUB_KEY, *public_key);
  return import(parts.data());
}

Status complete_pair(const KeyImporter& import, auto& pair) {
  const support::Key key = key_from(import, &pair.private_key, nullptr);
  std::size_t size = pair.public_key.size();
  return key && EVP_PKEY_get_raw_public_key(key.get(), pair.public_key.data(), &size) == 1
             ? Status::ok
             : undecided;
}

// A context that is ready to sign or verify, or null.
support::DigestContext begin(decltype(&EVP_DigestSignInit_ex) init, const support::Key& key) {
  support::DigestContext context{key ? EVP_MD_CTX_new() : nullptr};
  if (context &&
      init(context.get(), nullptr, nullptr, default_library(), nullptr, key.get(), nullptr) != 1) {
    context.reset();
  }
  return context;
}

}  // namespace

template <>
class WithOpenSsl<curve25519::KeygenKernel> {
 public:
  [[nodiscard]] Status compute(Item<curve25519::KeygenKernel> item) const {
    item.out().private_key = to_bytes<x25519::PrivateKey>(curve25519::clamp(expand(item.in()).low));
    return complete_pair(import_, item.out());
  }

 private:
  KeyImporter import_{"X25519"};
};

template <>
class WithOpenSsl<curve25519::DeriveKernel> {
 public:
  // A derivation never looks at its own public key, so the peer's stands in for that.
  [[nodiscard]] Status compute(Item<curve25519::DeriveKernel> item) const {
    const support::Key both = key_from(import_, &item.in().mine, &item.in().theirs);
    const support::KeyContext context{
        both ? EVP_PKEY_CTX_new_from_pkey(default_library(), both.get(), nullptr) : nullptr};
    std::size_t size = item.out().size();
    const bool is_derived = context && EVP_PKEY_derive_init(context.get()) == 1 &&
                            EVP_PKEY_derive_set_peer_ex(context.get(), both.get(), 0) == 1 &&
                            EVP_PKEY_derive(context.get(), item.out().data(), &size) == 1;
    return is_derived ? Status::ok : undecided;
  }

 private:
  KeyImporter import_{"X25519"};
};

template <>
class WithOpenSsl<eddsa::KeygenKernel> {
 public:
  [[nodiscard]] Status compute(Item<eddsa::KeygenKernel> item) const {
    item.out().private_key = to_bytes<ed25519::PrivateKey>(expand(item.in()).low);
    return complete_pair(import_, item.out());
  }

 private:
  KeyImporter import_{"ED25519"};
};

template <>
class WithOpenSsl<eddsa::SignKernel> {
 public:
  // A message that the host has hashed comes with its nonce, which OpenSSL cannot take.
  [[nodiscard]] Status compute(Item<eddsa::SignKernel> item) const {
    const auto& in = item.in();
    if (in.prefix_is_nonce) return undecided;
    const auto public_key = to_bytes<ed25519::PublicKey>(in.key.public_key);
    const auto context = begin(&EVP_DigestSignInit_ex, key_from(import_, &in.seed, &public_key));
    const auto message = item.input(in.message);
    std::size_t size = item.out().size();
    return context && EVP_DigestSign(context.get(), item.out().data(), &size, message.data(),
                                     message.size()) == 1
               ? Status::ok
               : undecided;
  }

 private:
  KeyImporter import_{"ED25519"};
};

template <>
class WithOpenSsl<eddsa::VerifyKernel> {
 public:
  [[nodiscard]] Status compute(Item<eddsa::VerifyKernel> item) const {
    const auto& in = item.in();
    if (in.has_challenge) return undecided;
    const auto context =
        begin(&EVP_DigestVerifyInit_ex, key_from(import_, nullptr, &in.public_key));
    if (!context) return undecided;
    const auto message = item.input(in.message);
    if (EVP_DigestVerify(context.get(), in.signature.data(), in.signature.size(), message.data(),
                         message.size()) == 1) {
      return Status::ok;
    }
    // OpenSSL does not say whether the key or the signature is at fault.
    const auto [point, on_curve] = decode_vartime(item.table(), to_limbs(in.public_key));
    return on_curve ? Status::bad_signature : Status::invalid_input;
  }

 private:
  KeyImporter import_{"ED25519"};
};

}  // namespace gbp::openssl::detail

GBP_OPENSSL_KERNEL(gbp::x25519::Keygen);
GBP_OPENSSL_KERNEL(gbp::x25519::Derive);
GBP_OPENSSL_KERNEL(gbp::ed25519::Keygen);
GBP_OPENSSL_KERNEL(gbp::ed25519::Sign);
GBP_OPENSSL_KERNEL(gbp::ed25519::Verify);
