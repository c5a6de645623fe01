// The keys of TLS's hybrid groups: one for ML-KEM and one on a curve, side by side.

#include <openssl/core_names.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "algorithms/kem/kem_key.hpp"
#include "context/provider.hpp"
#include "gbp/ops/x25519mlkem768.hpp"
#include "glue/parameters.hpp"

namespace gbp::provider {
namespace {

// The curve's part of a hybrid key. After a failure it is empty, and the reason is in OpenSSL's
// error queue. It calls gbp's own X25519 or EC functions, so it is checked, routed and counted like
// any key.
class CurveKey {
 public:
  // May pause.
  static CurveKey generate(Provider& provider, const HybridCurve& curve,
                           Caller caller = {}) noexcept {
    CurveKey made{provider, curve};
    const DispatchTable& keys = made.keys();
    const std::array list{made.group(), OSSL_PARAM_construct_end()};
    const Owned generator{
        keys[keymgmt::gen_init](&provider, OSSL_KEYMGMT_SELECT_KEYPAIR, list.data()),
        keys[keymgmt::gen_cleanup]};
    if (!generator) return made;
    curve.functions->set_generator_caller(generator.get(), caller);
    made.key_.reset(keys[keymgmt::gen](generator.get(), nullptr, nullptr));
    return made;
  }

  static CurveKey from_share(Provider& provider, const HybridCurve& curve,
                             ByteView share) noexcept {
    return {provider, curve, OSSL_KEYMGMT_SELECT_PUBLIC_KEY,
            octets(OSSL_PKEY_PARAM_PUB_KEY, share)};
  }

  static CurveKey from_private(Provider& provider, const HybridCurve& curve,
                               ByteView key) noexcept {
    return {provider, curve, OSSL_KEYMGMT_SELECT_KEYPAIR, octets(OSSL_PKEY_PARAM_PRIV_KEY, key)};
  }

  explicit operator bool() const noexcept { return key_ != nullptr; }

  // The next three return false if a key is empty.
  [[nodiscard]] bool write_share(MutableBytes share) const noexcept {
    return key_ && read_octets(keys(), key_.get(), OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, share);
  }

  [[nodiscard]] bool write_private(MutableBytes key) const noexcept {
    return key_ && read_octets(keys(), key_.get(), OSSL_PKEY_PARAM_PRIV_KEY, key);
  }

  // May pause. Refuses a peer of small order.
  [[nodiscard]] bool derive(const CurveKey& peer, MutableBytes secret,
                            Caller caller = {}) const noexcept {
    if (!key_ || !peer) return false;
    const DispatchTable& exchange = curve_.functions->exchange.own_table();
    const Owned operation{exchange[keyexch::newctx](&provider_), exchange[keyexch::freectx]};
    if (!operation) return false;
    curve_.functions->set_exchange_caller(operation.get(), caller);
    std::size_t size = 0;
    return exchange[keyexch::init](operation.get(), key_.get(), nullptr) == 1 &&
           exchange[keyexch::set_peer](operation.get(), peer.key_.get()) == 1 &&
           exchange[keyexch::derive](operation.get(), secret.data(), &size, secret.size()) == 1 &&
           size == secret.size();
  }

 private:
  CurveKey(Provider& provider, const HybridCurve& curve) noexcept
      : provider_{provider}, curve_{curve} {}

  CurveKey(Provider& provider, const HybridCurve& curve, int selection, OSSL_PARAM half) noexcept
      : CurveKey{provider, curve} {
    const std::array list{group(), half, OSSL_PARAM_construct_end()};
    selection |= OSSL_KEYMGMT_SELECT_DOMAIN_PARAMETERS;
    key_.reset(keys()[keymgmt::create](&provider));
    if (key_ && keys()[keymgmt::import_key](key_.get(), selection, list.data()) != 1) key_.reset();
  }

  [[nodiscard]] const DispatchTable& keys() const noexcept {
    return curve_.functions->keys.own_table();
  }

  [[nodiscard]] OSSL_PARAM group() const noexcept {
    return text(OSSL_PKEY_PARAM_GROUP_NAME, curve_.group);
  }

  Provider& provider_;
  const HybridCurve& curve_;
  Owned key_{nullptr, keys()[keymgmt::destroy]};
};

// Splits a hybrid's key, share or secret into its two parts. The curve's has `size` bytes.
template <class Byte>
struct Parts {
  std::span<Byte> curve, mlkem;

  Parts(const HybridCurve& with, std::span<Byte> whole, std::size_t size) noexcept
      : curve{with.comes_first ? whole.first(size) : whole.last(size)},
        mlkem{whole.subspan(with.comes_first ? size : 0, whole.size() - size)} {}
};

class HybridKey final : public KemKey {
 public:
  // Returns null if either part is missing.
  static SharedKemKey join(Provider& provider, const KemScheme& scheme, SharedKemKey mlkem,
                           CurveKey&& on_curve) {
    if (!mlkem || !on_curve) return nullptr;
    return std::make_shared<HybridKey>(provider, scheme, std::move(mlkem), std::move(on_curve));
  }

  HybridKey(Provider& provider, const KemScheme& scheme, SharedKemKey mlkem, CurveKey&& on_curve)
      : provider_{provider},
        curve_{*scheme.curve},
        mlkem_{std::move(mlkem)},
        on_curve_{std::move(on_curve)},
        share_(scheme.public_size) {
    const Parts share{curve_, MutableBytes{share_}, curve_.share_size};
    std::ranges::copy(mlkem_->public_key(), share.mlkem.begin());
    support::require(on_curve_.write_share(share.curve), "no key share");
  }

  [[nodiscard]] ByteView public_key() const noexcept override { return share_; }
  [[nodiscard]] bool is_private() const noexcept override { return mlkem_->is_private(); }
  [[nodiscard]] ByteView seed() const noexcept override { return {}; }
  [[nodiscard]] bool is_consistent() const override { return mlkem_->is_consistent(); }

  void write_private(MutableBytes expanded) const override {
    const Parts key{curve_, expanded, curve_.private_size};
    mlkem_->write_private(key.mlkem);
    support::require(on_curve_.write_private(key.curve), "no private key");
  }

  [[nodiscard]] bool encapsulate(const mlkem::Randomness* /*message*/, MutableBytes ciphertext,
                                 MutableBytes secret, Caller caller) const override {
    Route whole;
    if (&curve_ == &with_x25519) {
      whole = provider_.offload().route<x25519mlkem768::Encaps>(caller);
      if (const auto done = encapsulate_in_one_trip(whole, ciphertext, secret)) return *done;
    }
    const Caller part = Caller::part_of(whole);
    const Parts share{curve_, ciphertext, curve_.share_size};
    const Parts secrets{curve_, secret, curve_.secret_size};
    // The parts go in OpenSSL's order, so that a program with a deterministic generator gets the
    // same.
    return mlkem_->encapsulate(nullptr, share.mlkem, secrets.mlkem, part) &&
           answer_on_curve(share.curve, secrets.curve, part);
  }

  [[nodiscard]] bool decapsulate(ByteView ciphertext, MutableBytes secret) const override {
    const Parts share{curve_, ciphertext, curve_.share_size};
    const Parts secrets{curve_, secret, curve_.secret_size};
    return on_curve_.derive(CurveKey::from_share(provider_, curve_, share.curve), secrets.curve) &&
           mlkem_->decapsulate(share.mlkem, secrets.mlkem);
  }

 private:
  // Offloads both parts as one request. It is not inlined, so that its records are off the job's
  // small stack when the CPU path runs.
  [[nodiscard, gnu::noinline]] std::optional<bool> encapsulate_in_one_trip(
      Route route, MutableBytes ciphertext, MutableBytes secret) const {
    using x25519mlkem768::ClientShare;
    return deliver(
        provider_.offload().send<x25519mlkem768::Encaps>(route, record_of<ClientShare>(share_)),
        [&](const auto& made) {
          std::ranges::copy(made.share, ciphertext.begin());
          std::ranges::copy(made.secret, secret.begin());
        });
  }

  [[nodiscard]] bool answer_on_curve(MutableBytes share, MutableBytes secret,
                                     Caller part) const noexcept {
    const CurveKey fresh = CurveKey::generate(provider_, curve_, part);
    return fresh.write_share(share) && fresh.derive(on_curve_, secret, part);
  }

  Provider& provider_;
  const HybridCurve& curve_;
  const SharedKemKey mlkem_;
  const CurveKey on_curve_;
  std::vector<std::uint8_t> share_;
};

}  // namespace

SharedKemKey generate_hybrid(Provider& provider, const KemScheme& scheme) {
  SharedKemKey mlkem = generate_mlkem(provider, scheme.set);
  if (!mlkem) return nullptr;
  return HybridKey::join(provider, scheme, std::move(mlkem),
                         CurveKey::generate(provider, *scheme.curve));
}

// Like the default provider, this ignores a public key that comes with a private one.
SharedKemKey import_hybrid(Provider& provider, const KemScheme& scheme, const KemEncodings& given) {
  const HybridCurve& curve = *scheme.curve;
  if (given.private_key.empty()) {
    const Parts share{curve, given.public_key, curve.share_size};
    return HybridKey::join(provider, scheme,
                           import_mlkem(provider, scheme.set, {.public_key = share.mlkem}),
                           CurveKey::from_share(provider, curve, share.curve));
  }
  const Parts key{curve, given.private_key, curve.private_size};
  return HybridKey::join(provider, scheme,
                         import_mlkem(provider, scheme.set, {.private_key = key.mlkem}),
                         CurveKey::from_private(provider, curve, key.curve));
}

}  // namespace gbp::provider
