// Every built-in kernel that sees a secret, and which parts of its input those are. An operation
// that is neither described here nor listed as public does not compile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <thread>
#include <type_traits>
#include <utility>

#include "gbp/detail/batch/typed_channel.hpp"
#include "gbp/ops/detail/builtin.hpp"

namespace gbp::test {

template <class Op>
inline constexpr bool is_public =
    std::is_same_v<Op, p256::Verify> || std::is_same_v<Op, p384::Verify> ||
    std::is_same_v<Op, ed25519::Verify>;
template <int Bits>
inline constexpr bool is_public<rsa::Public<Bits>> = true;
template <int Set>
inline constexpr bool is_public<mldsa::Verify<Set>> = true;

// A checker's way of making bytes secret.
class Secrets {
 public:
  using Treatment = std::function<void(std::span<std::byte>)>;

  // `mark` is for bytes that must keep their value.
  Secrets(Treatment fill, Treatment mark) : fill_{std::move(fill)}, mark_{std::move(mark)} {}

  void mark(auto& object) const { mark_(std::as_writable_bytes(std::span{&object, 1})); }

  template <class T>
  [[nodiscard]] T make() const {
    T secret{};
    fill_(std::as_writable_bytes(std::span{&secret, 1}));
    return secret;
  }

  // In [1, n), as whether a key is in range is public.
  template <class Curve = detail::nist::P256>
  [[nodiscard]] detail::nist::Number<Curve> nist_scalar() const {
    auto scalar = make<detail::nist::Number<Curve>>();
    scalar.front() |= 1;
    scalar.back() &= ~1U;
    return scalar;
  }

 private:
  Treatment fill_;
  Treatment mark_;
};

inline void fill(Draw& in, const Secrets& secrets, Packer& /*packer*/) {
  in = secrets
           .make<Draw>();  // a secret index too, so that equal seeds give equal keys in every lane
}

inline void fill(x25519::Exchange& in, const Secrets& secrets, Packer& /*packer*/) {
  in = {secrets.make<x25519::PrivateKey>(), {{9}}};
}

inline void fill(p256::Exchange& in, const Secrets& secrets, Packer& /*packer*/) {
  using namespace detail::nist;
  in = {write_number<p256::PrivateKey>(secrets.nist_scalar()), Known<P256>::public_key};
}

inline void fill(p384::Exchange& in, const Secrets& secrets, Packer& /*packer*/) {
  using namespace detail::nist;
  in = {write_number<p384::PrivateKey>(secrets.nist_scalar<P384>()), Known<P384>::public_key};
}

template <class Curve>
void fill(detail::nist::SignInput<Curve>& in, const Secrets& secrets, Packer& /*packer*/) {
  in = {secrets.make<Draw>(), secrets.nist_scalar<Curve>(), secrets.make<typename Curve::Digest>()};
}

inline void fill(ed25519::Sign::Kernel::In& in, const Secrets& secrets, Packer& packer) {
  in = {secrets.make<detail::eddsa::ExpandedKey>(),
        packer.input(secrets.make<std::array<std::uint8_t, 130>>()), false,
        secrets.make<ed25519::PrivateKey>()};
  in.key.scalar.limbs[7] >>= 4;  // below L
}

template <int Bits>
void fill(detail::pkcs1::PrivateInput<Bits>& in, const Secrets& secrets, Packer& packer) {
  static const detail::pkcs1::KnownCase<Bits> known;
  auto key = known.key;
  secrets.mark(key.halves);
  secrets.mark(key.only_p);
  in = {known.power, secrets.make<Draw>(), packer.input(bytes_of(key))};
  secrets.mark(in.x);
}

template <class P>
void fill(detail::fips203::PrivateKey<P>& in, const Secrets& secrets, Packer& /*packer*/) {
  in = secrets.make<detail::fips203::PrivateKey<P>>();
}

template <class P>
void fill(detail::fips203::EncapsInput<P>& in, const Secrets& secrets, Packer& /*packer*/) {
  in = {detail::fips203::KnownCase<P>::get().public_key, secrets.make<Draw>(), true};
}

inline void fill(detail::hybrid::Input& in, const Secrets& secrets, Packer& packer) {
  x25519mlkem768::Encaps::SelfTest::pack(in, packer);
  in.draw = secrets.make<Draw>();
}

// The ciphertext is true if the secrets are zeros, and else is rejected.
template <class P>
void fill(detail::fips203::KeyAndCiphertext<P, detail::fips203::PrivateKey<P>>& in,
          const Secrets& secrets, Packer& /*packer*/) {
  in.key = secrets.make<detail::fips203::PrivateKey<P>>();
  detail::fips203::CpuKey<P> key;
  detail::fips203::Encapsulation<P> sent{};
  key.generate(in.key);
  key.encapsulate(secrets.make<mlkem::Randomness>(), sent);
  in.ciphertext = sent.ciphertext;
  in.ciphertext[0] ^= secrets.make<std::uint8_t>();
}

// Likewise.
template <class P>
void fill(detail::fips203::KeyAndCiphertext<P, detail::fips203::ExpandedKey<P>>& in,
          const Secrets& secrets, Packer& /*packer*/) {
  using namespace detail::fips203;
  in = {KnownCase<P>::get().key, KnownCase<P>::get().sent.ciphertext};
  const auto mask = secrets.make<ExpandedKey<P>>();
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (i < vector_size<P> || i >= offsetof(KeyParts<P>, z)) in.key[i] ^= mask[i];
  }
}

// Runs one batch in each shape, and shows look() its outputs. Throws unless each item ends as
// expected.
template <class K>
void run_batches(auto& backend, std::uint32_t items, auto fill_in, auto look,
                 Status expected = Status::ok) {
  const Extent capacity{items, items * 4096 + (128U << 10), 0};
  detail::TypedChannel<K> channel{std::move(*backend.template open<K>({capacity})), capacity};
  for (const Shape shape : {Shape::throughput, Shape::latency}) {
    detail::BatchPacker packer = channel.packer();
    const auto pack = [&](typename K::In& in) {
      fill_in(in, packer);
      return Status::ok;
    };
    while (channel.add_item(packer, pack) == Status::ok) {
    }
    channel.launch(packer.used(), shape);
    Status status = Status::pending;
    while ((status = channel.poll()) == Status::pending) std::this_thread::yield();
    for (std::size_t i = 0; i < items; ++i) {
      if (status != Status::ok || channel.status(i) != expected)
        throw std::runtime_error{"an item failed"};
    }
    look(std::as_bytes(channel.outs()));
    channel.wipe();
  }
}

// Specialise it for a kernel whose items have something in common.
template <class K>
struct Filler {
  const Secrets& secrets;

  void operator()(typename K::In& in, Packer& packer) const { fill(in, secrets, packer); }
};

template <class K>
void run_both_shapes(auto& backend, std::uint32_t items, const Secrets& secrets, auto look) {
  run_batches<K>(backend, items, Filler<K>{secrets}, look);
}

template <class... Op>
struct SecretKernels {
  static void run(auto& backend, std::uint32_t items, const Secrets& secrets, auto look) {
    const auto run_one = [&]<class One>(std::type_identity<One>) {
      if constexpr (!is_public<One>) {
        run_both_shapes<typename One::Kernel>(backend, items, secrets, look);
      }
    };
    (run_one(std::type_identity<Op>{}), ...);
  }
};

using BuiltinSecretKernels = detail::ShippedOperations::Apply<SecretKernels>;

}  // namespace gbp::test
