#pragma once

#include <optional>
#include <tuple>
#include <utility>

#include "gbp/ops/rsa.hpp"
#include "glue/lazy.hpp"
#include "keys/default_object.hpp"

namespace gbp::provider {

inline constinit const Algorithm rsa_keys{OSSL_OP_KEYMGMT, "RSA"};
inline constinit const Algorithm rsa_signature{OSSL_OP_SIGNATURE, "RSA"};

DispatchTable rsa_signature_table(const DispatchTable& defaults);

// The default provider's keys of both RSA types are one kind of object, with the same functions.
using DefaultRsaKey = DefaultObject<rsa_keys, keymgmt::destroy>;

// An RSA or RSA-PSS key of any shape. It wraps the default provider's key, and keeps what gbp reads
// from that on first need. As in OpenSSL, threads may share a key, but only while none changes it.
class RsaKey : public KeyHandle<RsaKey, DefaultRsaKey> {
 public:
  explicit RsaKey(DefaultRsaKey&& key) noexcept : default_key_{std::move(key)} {}

  [[nodiscard]] Provider& provider() const noexcept { return default_key_.provider(); }
  [[nodiscard]] const DefaultRsaKey& default_key() const noexcept { return default_key_; }

  // See Key::begin_use. OpenSSL cannot change an RSA key, so no copy of one goes stale.
  void begin_use() const noexcept {}

  [[nodiscard]] int bits() const {
    return bits_.get([&] { return read_bits(); });
  }

  // Calls visitor.template operator()<Bits>() if the modulus has a size that gbp computes in.
  bool with_size(auto visitor) const {
    switch (bits()) {
      case 2048: visitor.template operator()<2048>(); return true;
      case 3072: visitor.template operator()<3072>(); return true;
      case 4096: visitor.template operator()<4096>(); return true;
      default: return false;
    }
  }

  // Returns null if gbp cannot sign with this key.
  template <int Bits>
  [[nodiscard]] const rsa::SigningKey<Bits>* signing_key() const {
    if (const bool* const passed = primes_pass_.find(); passed != nullptr && !*passed)
      return nullptr;
    const auto& key = std::get<Prepared<Bits>>(prepared_).get([&] { return prepare<Bits>(); });
    return key ? &*key : nullptr;
  }

  // With a factor that is not prime, each of a back end's results fails its check, which looks like
  // the device's fault. So after a request has failed, this tests the factors, once. A key that
  // fails is left to OpenSSL.
  void test_primes() const;

  // Calls one of the default provider's functions that change a key, and drops what gbp has read.
  // Such a function may change the key even if it fails.
  int change(auto entry, auto... arguments) {
    bits_.reset();
    primes_pass_.reset();
    std::apply([](auto&... each) { (each.reset(), ...); }, prepared_);
    return default_key_.forward(entry, arguments...);
  }

 private:
  template <int Bits>
  using Prepared = Lazy<std::optional<rsa::SigningKey<Bits>>>;

  [[nodiscard]] int read_bits() const noexcept;
  template <int Bits>
  [[nodiscard]] std::optional<rsa::SigningKey<Bits>> prepare() const;

  DefaultRsaKey default_key_;
  Lazy<int> bits_;
  Lazy<bool> primes_pass_;
  std::tuple<Prepared<2048>, Prepared<3072>, Prepared<4096>> prepared_;
};

}  // namespace gbp::provider
