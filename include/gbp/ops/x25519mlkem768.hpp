// TLS 1.3's group X25519MLKEM768, for a server. A client uses ops/mlkem.hpp and ops/x25519.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "gbp/concepts.hpp"
#include "gbp/crypto/hybrid/x25519mlkem768.hpp"
#include "gbp/detail/device_span/record_layout.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "gbp/ops/detail/mlkem_operations.hpp"

namespace gbp::x25519mlkem768 {

// Answers a client's key share in one request: it encapsulates, makes an X25519 key, and derives
// with that key. An invalid ML-KEM key or a point of small order is `invalid_input`.
struct Encaps {
  static constexpr std::string_view name = "x25519mlkem768_encaps";
  static constexpr detail::Facts facts{.wire = {.id = 600, .layout_version = 1},
                                       .families = {detail::Family::x25519, detail::Family::mlkem},
                                       .cpu_cost = std::chrono::microseconds{100},
                                       .tuning = detail::large_records(),
                                       .is_randomised = true,
                                       .secrets = detail::Secrets::none};
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::none;
  static constexpr std::uint32_t largest_batch = detail::fips203::cached_batch;
  using Kernel = detail::hybrid::EncapsKernel;
  using Request = ClientShare;
  using Response = Encapsulation;
  static constexpr std::size_t gbp_public_bytes(std::type_identity<Request> /*of*/) {
    return sizeof(ClientShare);
  }
  static constexpr detail::RecordLayout gbp_record_layout{
      .fields = {{{offsetof(Kernel::In, key), 0, sizeof(ClientShare)}}},
      .draw = offsetof(Kernel::In, draw)};

  static Status pack(const ClientShare& share, Kernel::In& in, Packer& packer) noexcept {
    in.key = share;
    packer.draw(in.draw);
    return Status::ok;
  }

  // ML-KEM-768's known case, with the point of RFC 7748, section 5.2.
  struct SelfTest {
    using Known = detail::fips203::KnownCase<detail::hybrid::Lattice>;

    static void pack(Kernel::In& in, Packer& /*packer*/) {
      in.key = join<ClientShare>(
          Known::get().public_key,
          detail::from_hex<x25519::PublicKey>(
              "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c"));
      in.draw = {};
    }
    static void pack_bad(Kernel::In& in, Packer& /*packer*/) {
      in = {join<ClientShare>(Known::get().public_key, x25519::PublicKey{}), {}};
    }
    static bool check(const Encapsulation& out, Unpacker /*unpacker*/) {
      const Known& known = Known::get();
      return known.is_right &&
             out.share ==
                 join<ServerShare>(
                     known.sent.ciphertext,
                     detail::from_hex<x25519::PublicKey>(
                         "0b226c429122fbeacf6cf0a0a6b9bf7f5fcf1e22d08c0ffcdc925b5b08bfdd32")) &&
             out.secret ==
                 join<SharedSecret>(
                     known.sent.secret,
                     detail::from_hex<x25519::SharedSecret>(
                         "cee2c41e2ccf83942e0257d23e0e818201f0cdf721e921ac0ae332c18919405f"));
    }

   private:
    template <class Whole>
    static Whole join(const auto& first, const auto& second) noexcept {
      Whole whole{};
      std::ranges::copy(second, std::ranges::copy(first, whole.begin()).out);
      return whole;
    }
  };
};
static_assert(Operation<Encaps>);

}  // namespace gbp::x25519mlkem768
