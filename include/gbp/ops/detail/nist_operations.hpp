// The operations on a NIST curve, as templates. ops/p256.hpp and ops/p384.hpp give them their
// public names, and the first says what each does.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "gbp/detail/batch/built_table.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/detail/os/wipe_stack.hpp"
#include "gbp/detail/os/wiped.hpp"
#include "gbp/ops/detail/ecdsa_digest.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/kat/nist.hpp"

namespace gbp::detail::nist {

// An operation's name, and about how many microseconds OpenSSL takes over it.
struct NameAndCost {
  std::string_view name;
  int microseconds;
};

// Each curve specialises this with its `family`, the `first_wire_id` of five in a row, and a
// NameAndCost for `keygen`, `derive`, `sign` and `verify`.
template <class Curve>
struct Listing;

template <class Curve>
constexpr Facts facts_for(std::uint32_t position, NameAndCost operation, std::uint32_t stock,
                          bool is_randomised) {
  return {.wire = {.id = Listing<Curve>::first_wire_id + position, .layout_version = 1},
          .families = Listing<Curve>::family,
          .cpu_cost = std::chrono::microseconds{operation.microseconds},
          .tuning = small_records(stock),
          .is_randomised = is_randomised,
          .secrets = Secrets::whole_request};
}

template <class Curve>
struct SignOnline;
template <class Curve>
struct SignPrecomputed;

template <class Curve>
class SigningKey {
 public:
  // Holds no key: signing with it is `invalid_input`.
  SigningKey() = default;

  // `invalid_input` unless 0 < key < n.
  static Result<SigningKey> prepare(const typename Curve::PrivateKey& key) noexcept {
    Result<SigningKey> prepared = Status::invalid_input;
    with_stack_wipe<stack_depth>([&] {
      const auto d = read_number(key);
      if (!is_valid_scalar<Curve>(d).declassify()) return;  // every real key is in range
      prepared = SigningKey{};
      prepared->scalar_.value = d;
    });
    return prepared;
  }

  // Costs a scalar multiplication on this thread, and the first call also builds a table. It is all
  // zeros if this holds no key. Throws std::bad_alloc.
  [[nodiscard]] typename Curve::PublicKey public_key() const {
    const auto& table = built_table<BaseTable<Curve>>();
    typename Curve::PublicKey point{};
    with_stack_wipe([&] { point = encode(multiply_base(LoopGroup<1>{}, table, scalar_.value)); });
    return point;
  }

 private:
  friend SignOnline<Curve>;
  friend SignPrecomputed<Curve>;
  // How much of the caller's stack the arithmetic modulo n may leave secrets in.
  static constexpr std::size_t stack_depth = 32 * sizeof(Number<Curve>);

  Wiped<Number<Curve>> scalar_;
};

template <class Curve>
struct KeyAndDigest {
  SigningKey<Curve> key;
  typename Curve::Digest digest{};
};

template <class Curve>
struct Keygen {
  static constexpr std::string_view name = Listing<Curve>::keygen.name;
  static constexpr Facts facts = facts_for<Curve>(0, Listing<Curve>::keygen, 4096, true);
  static constexpr Dependency dependency = Dependency::zero;
  using Kernel = KeygenKernel<Curve>;
  using Request = Nothing;
  using Response = typename Curve::KeyPair;
  using SelfTest = KeygenAnswer<Curve>;
};

template <class Curve>
struct Derive {
  static constexpr std::string_view name = Listing<Curve>::derive.name;
  static constexpr Facts facts = facts_for<Curve>(1, Listing<Curve>::derive, 0, false);
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = DeriveKernel<Curve>;
  using Request = typename Curve::Exchange;
  using Response = typename Curve::SharedSecret;
  using SelfTest = DeriveAnswer<Curve>;
};

template <class Curve>
struct SignOnline {
  static constexpr std::string_view name = Listing<Curve>::sign.name;
  static constexpr Facts facts = facts_for<Curve>(2, Listing<Curve>::sign, 0, true);
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::none;
  using Kernel = SignKernel<Curve>;
  using Request = KeyAndDigest<Curve>;
  using Response = typename Curve::Signature;
  using SelfTest = SignAnswer<Curve>;
  using DeviceKey = SigningKey<Curve>;
  using DeviceRequest = typename Curve::Digest;
  using DeviceResponse = Response;
  static constexpr RecordLayout gbp_record_layout{
      .fields = {{{offsetof(SignInput<Curve>, digest), 0, sizeof(DeviceRequest)}}},
      .draw = offsetof(SignInput<Curve>, draw)};

  static Status pack(const Request& request, SignInput<Curve>& in, Packer& packer) noexcept {
    packer.draw(in.draw);
    in.key = request.key.scalar_.value;
    in.digest = request.digest;
    return Status::ok;
  }
};

template <class Curve>
struct SignPrecomputed {
  static constexpr std::string_view name = Listing<Curve>::sign.name;
  // The stock is large, because nonces are used several times as fast as keys.
  static constexpr Facts facts = facts_for<Curve>(3, Listing<Curve>::sign, 32768, true);
  static constexpr Dependency dependency = Dependency::partial;
  using Kernel = NonceKernel<Curve>;
  using Request = KeyAndDigest<Curve>;
  using Response = typename Curve::Signature;
  using SelfTest = NonceAnswer<Curve>;
  // A device-span call signs online, because a nonce must never lie in the caller's memory.
  using OnDevice = SignOnline<Curve>;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it uses the nonce up
  static Status finish(Once<Nonce<Curve>> nonce, const Request& request,
                       Response& signature) noexcept {
    Status status = Status::pending;
    with_stack_wipe<SigningKey<Curve>::stack_depth>([&] {
      status = finish_signature(*nonce, request.key.scalar_.value, request.digest, signature);
    });
    return status;
  }
};

template <class Curve>
struct Verify {
  static constexpr std::string_view name = Listing<Curve>::verify.name;
  static constexpr Facts facts = facts_for<Curve>(4, Listing<Curve>::verify, 0, false);
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = VerifyKernel<Curve>;
  using Request = typename Curve::Claim;
  using Response = Nothing;
  using SelfTest = VerifyAnswer<Curve>;
};

}  // namespace gbp::detail::nist
