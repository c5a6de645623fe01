// ML-KEM keys, and the choice between the back end and the CPU for each of their operations.

#include <openssl/crypto.h>
#include <openssl/proverr.h>
#include <openssl/rand.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "algorithms/kem/cpu_mlkem.hpp"
#include "algorithms/kem/kem_key.hpp"
#include "context/provider.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "glue/lazy.hpp"
#include "glue/secure_heap.hpp"

namespace gbp::provider {
namespace {

using detail::Wiped;

// `draw` names whichever of OpenSSL's two generators its own ML-KEM uses for that secret.
void randomise(const Provider& provider, MutableBytes secret, decltype(RAND_bytes_ex) draw) {
  if (draw(provider.default_library(), secret.data(), secret.size(), 0) != 1) {
    throw std::runtime_error{"no randomness"};
  }
}

// An ML-KEM key in the encodings that a back end takes. The CPU's form costs as much as an
// operation to make, so it is made only when it is needed.
//
// A request and its response take kilobytes of a job's small stack, and so does the CPU path. The
// members that talk to the back end are not inlined, so that the two never add up.
template <int Set>
class MlKemKey final : public KemKey {
 public:
  explicit MlKemKey(Provider& provider) noexcept : provider_{provider} {}

  // One of the next three fills a new key.
  [[nodiscard]] bool generate() {
    if (const auto done = generate_on_backend()) return *done;
    randomise(provider_, seed_.emplace(), RAND_priv_bytes_ex);
    cpu().write_public(public_key_);
    return true;
  }

  [[nodiscard]] bool generate(const MlKemSeed& seed) {
    std::ranges::copy(seed, seed_.emplace().begin());
    if (const auto done = expand_on_backend(seed)) return *done;
    cpu().write_public(public_key_);
    return true;
  }

  [[nodiscard]] bool import(const KemEncodings& given) {
    // Like the default provider, this ignores a public key that comes with only a seed.
    const bool compares = !given.private_key.empty() && !given.public_key.empty();
    return (import_fullest(given) &&
            (!compares || std::ranges::equal(given.public_key, public_key_))) ||
           refuse(PROV_R_INVALID_KEY);
  }

  ByteView public_key() const noexcept override { return public_key_; }
  bool is_private() const noexcept override { return seed_ || expanded_; }
  ByteView seed() const noexcept override { return seed_ ? ByteView{*seed_} : ByteView{}; }

  void* default_key() const override { return cpu().default_key(); }

  void write_private(MutableBytes expanded) const override {
    if (expanded_) {
      std::ranges::copy(*expanded_, expanded.begin());
    } else {
      cpu().write_expanded(expanded);
    }
  }

  // An expanded key was tested when it was imported, so this tests what a back end made of a seed.
  bool is_consistent() const override {
    mlkem::PublicKey<Set> derived{};
    cpu().write_public(derived);
    return (derived == public_key_ && (!expanded_ || expands_to(*expanded_))) ||
           refuse(PROV_R_INVALID_KEY);
  }

  bool encapsulate(const mlkem::Randomness* message, MutableBytes ciphertext, MutableBytes secret,
                   Caller caller) const override {
    if (const auto done = encapsulate_on_backend(message, ciphertext, secret, caller)) return *done;
    Wiped<mlkem::Randomness> fresh;
    if (message == nullptr) randomise(provider_, fresh.value, RAND_bytes_ex);
    cpu().encapsulate(message == nullptr ? fresh.value : *message, ciphertext, secret);
    return true;
  }

  bool decapsulate(ByteView ciphertext, MutableBytes secret) const override {
    const auto done =
        seed_ ? decapsulate_on_backend<mlkem::Decaps<Set>>(*seed_, ciphertext, secret)
              : decapsulate_on_backend<mlkem::DecapsExpanded<Set>>(*expanded_, ciphertext, secret);
    if (done) return *done;
    cpu().decapsulate(ciphertext, secret);
    return true;
  }

 private:
  using Expanded = mlkem::ExpandedKey<Set>;

  bool import_fullest(const KemEncodings& given) {
    if (!given.seed.empty()) return import_seed(given);
    if (!given.private_key.empty()) return import_expanded(given.private_key);
    return import_public(given.public_key);
  }

  bool import_public(ByteView encoded) {
    std::ranges::copy(encoded, public_key_.begin());
    return mlkem::is_valid(public_key_);
  }

  bool import_expanded(ByteView encoded) {
    std::ranges::copy(encoded, expanded_.emplace().begin());
    public_key_ = mlkem::public_key_of(*expanded_);
    return cpu_.get([&] { return blank_cpu(); })->import_expanded(encoded);
  }

  bool import_seed(const KemEncodings& given) {
    std::ranges::copy(given.seed, seed_.emplace().begin());
    cpu().write_public(public_key_);
    return given.private_key.empty() || expands_to(given.private_key);
  }

  [[nodiscard]] bool expands_to(ByteView expanded) const {
    Wiped<Expanded> derived;
    cpu().write_expanded(derived.value);
    return CRYPTO_memcmp(derived.value.data(), expanded.data(), derived.value.size()) == 0;
  }

  // This is not inlined, so that no caller can inline the CPU path and take on its large frames.
  [[nodiscard, gnu::noinline]] std::unique_ptr<CpuMlKem> blank_cpu() const {
    // This finds ML-KEM itself, because the hybrids come last.
    const KemScheme& scheme = *std::ranges::find(kem_schemes, Set, &KemScheme::set);
    const KemTables* const defaults = default_kem(provider_, scheme);
    if (defaults == nullptr) return std::make_unique<OwnMlKem<Set>>();
    return std::make_unique<DefaultMlKem>(*defaults, provider_.default_context());
  }

  // Returns the CPU's form. A private key without a seed has had that since its import.
  [[nodiscard]] const CpuMlKem& cpu() const {
    return *cpu_.get([&] {
      auto made = blank_cpu();
      if (seed_) {
        made->generate(*seed_);
      } else {
        support::require(made->import_public(public_key_), "the CPU path refuses an ML-KEM key");
      }
      return made;
    });
  }

  [[gnu::noinline]] std::optional<bool> generate_on_backend() {
    return deliver(provider_.offload().run<mlkem::Keygen<Set>>({}), [&](const auto& pair) {
      seed_.emplace() = pair.private_key;
      public_key_ = pair.public_key;
    });
  }

  [[gnu::noinline]] std::optional<bool> expand_on_backend(const MlKemSeed& seed) {
    auto& offload = provider_.offload();
    return deliver(offload.run<mlkem::KeygenFromSeed<Set>>(record_of<mlkem::PrivateKey<Set>>(seed)),
                   [&](const auto& expanded) {
                     expanded_.emplace() = expanded;
                     public_key_ = mlkem::public_key_of(expanded);
                   });
  }

  [[gnu::noinline]] std::optional<bool> encapsulate_on_backend(const mlkem::Randomness* message,
                                                               MutableBytes ciphertext,
                                                               MutableBytes secret,
                                                               Caller caller) const {
    typename mlkem::Encaps<Set>::Request request{public_key_};
    if (message != nullptr) request.randomness = *message;
    return deliver(provider_.offload().run<mlkem::Encaps<Set>>(std::move(request), caller),
                   [&](const auto& made) {
                     std::ranges::copy(made.ciphertext, ciphertext.begin());
                     std::ranges::copy(made.secret, secret.begin());
                   });
  }

  template <class Decaps>
  [[gnu::noinline]] std::optional<bool> decapsulate_on_backend(const auto& key, ByteView ciphertext,
                                                               MutableBytes secret) const {
    return deliver(
        provider_.offload().run<Decaps>({key, record_of<mlkem::Ciphertext<Set>>(ciphertext)}),
        [&](const auto& found) { std::ranges::copy(found, secret.begin()); });
  }

  Provider& provider_;
  Secret<mlkem::PrivateKey<Set>> seed_;
  Secret<Expanded> expanded_;  // Present if it was imported so, or a back end made it.
  Lazy<std::unique_ptr<CpuMlKem>> cpu_;
  mlkem::PublicKey<Set> public_key_{};
};

// Returns null unless `fill` succeeds on the new key.
SharedKemKey make_mlkem(Provider& provider, int set, auto fill) {
  const auto filled = [&](auto key) -> SharedKemKey {
    if (!fill(*key)) return nullptr;
    return key;
  };
  switch (set) {
    case 512: return filled(std::make_shared<MlKemKey<512>>(provider));
    case 768: return filled(std::make_shared<MlKemKey<768>>(provider));
    default: return filled(std::make_shared<MlKemKey<1024>>(provider));
  }
}

}  // namespace

SharedKemKey generate_mlkem(Provider& provider, int set, const MlKemSeed* seed) {
  return make_mlkem(provider, set, [&](auto& key) {
    return seed == nullptr ? key.generate() : key.generate(*seed);
  });
}

SharedKemKey import_mlkem(Provider& provider, int set, const KemEncodings& given) {
  return make_mlkem(provider, set, [&](auto& key) { return key.import(given); });
}

}  // namespace gbp::provider
