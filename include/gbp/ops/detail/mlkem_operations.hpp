// The operations that ML-KEM and Kyber share. ops/mlkem.hpp describes them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/kat/mlkem.hpp"

namespace gbp::detail::fips203 {

// A batch this small stays in a worker's cache from packing to wiping. On a Xeon, whole-span calls
// are 1.7 times as fast as with 4096.
inline constexpr std::uint32_t cached_batch = 1024;

// The facts of an operation. The parameter sets have consecutive wire ids, from `first_id`.
template <class P>
constexpr Facts facts_for(unsigned first_id, std::uint32_t stock, bool is_randomised,
                          Secrets secrets) {
  return {.wire = {.id = first_id + P::index, .layout_version = 1},
          .families = Family::mlkem,
          .cpu_cost = std::chrono::microseconds{35},
          .tuning = large_records(stock),
          .is_randomised = is_randomised,
          .secrets = secrets};
}

template <class K, class Test, Dependency Kind = Dependency::full>
struct OperationBase {
  static constexpr Dependency dependency = Kind;
  static constexpr Arenas arenas = Arenas::none;
  static constexpr std::uint32_t largest_batch = cached_batch;
  using Kernel = K;
  using Response = typename K::Out;
  using SelfTest = Test;
};

template <class P>
struct Keygen : OperationBase<KeygenKernel<P>, KeygenAnswer<P>, Dependency::zero> {
  static constexpr std::string_view name = std::array{
      "mlkem512_keygen", "mlkem768_keygen", "mlkem1024_keygen", "kyber768_keygen"}[P::index];
  static constexpr Facts facts = facts_for<P>(500, 4096, true, Secrets::whole_request);
  using Request = Nothing;
};

template <class P>
struct KeygenFromSeed : OperationBase<KeygenFromSeedKernel<P>, KeygenFromSeedAnswer<P>> {
  static constexpr std::string_view name = Keygen<P>::name;
  static constexpr Facts facts = facts_for<P>(510, 0, true, Secrets::whole_request);
  using Request = PrivateKey<P>;
};

template <class P>
struct Encaps : OperationBase<EncapsKernel<P>, EncapsAnswer<P>> {
  static constexpr std::string_view name = std::array{
      "mlkem512_encaps", "mlkem768_encaps", "mlkem1024_encaps", "kyber768_encaps"}[P::index];
  static constexpr Facts facts = facts_for<P>(520, 0, true, Secrets::randomness);
  struct Request {
    PublicKey<P> public_key{};
    std::optional<Message> randomness{};
  };
  static constexpr std::size_t gbp_public_bytes(std::type_identity<Request> /*of*/) {
    return sizeof(PublicKey<P>);
  }
  using DeviceRequest = PublicKey<P>;
  using DeviceResponse = Encapsulation<P>;
  static constexpr RecordLayout gbp_record_layout{
      .fields = {{{offsetof(EncapsInput<P>, key), 0, sizeof(DeviceRequest)}}},
      .draw = offsetof(EncapsInput<P>, draw)};

  static Status pack(const Request& request, EncapsInput<P>& in, Packer& packer) noexcept {
    in.key = request.public_key;
    in.is_drawn = !request.randomness;
    if (request.randomness) {
      std::ranges::copy(*request.randomness, in.draw.seed.begin());
    } else {
      packer.draw(in.draw);
    }
    return Status::ok;
  }
};

template <class P>
struct Decaps : OperationBase<DecapsKernel<P>, DecapsAnswer<P>> {
  static constexpr std::string_view name = std::array{
      "mlkem512_decaps", "mlkem768_decaps", "mlkem1024_decaps", "kyber768_decaps"}[P::index];
  static constexpr Facts facts = facts_for<P>(530, 0, false, Secrets::key);
  using Request = KeyAndCiphertext<P, PrivateKey<P>>;
};

template <class P>
struct DecapsExpanded : OperationBase<DecapsExpandedKernel<P>, DecapsExpandedAnswer<P>> {
  static constexpr std::string_view name = Decaps<P>::name;
  static constexpr Facts facts = facts_for<P>(540, 0, false, Secrets::whole_request);
  using Request = KeyAndCiphertext<P, ExpandedKey<P>>;
};

template <class P>
PublicKey<P> public_key_of(const ExpandedKey<P>& key) noexcept {
  return load_word<PublicKey<P>>(key.data() + vector_size<P>);
}

}  // namespace gbp::detail::fips203
