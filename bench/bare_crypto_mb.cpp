// crypto_mb with nothing around it: no check, no randomness and no padding. Its time does not
// depend on its inputs, so all eight lanes have the same ones.

#include <crypto_mb/ec_nistp256.h>
#include <crypto_mb/ec_nistp384.h>
#include <crypto_mb/ed25519.h>
#include <crypto_mb/rsa.h>
#include <crypto_mb/x25519.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "multibuffer_trial.hpp"
#include "support/rsa.hpp"

namespace gbp::bench {
namespace {
namespace of_crypto_mb {

// Room for one argument, with a pointer to it for each lane.
class Argument {
 public:
  explicit Argument(std::uint8_t filler = 0) {
    std::memset(limbs_.data(), filler, sizeof limbs_);
    lanes_.fill(limbs_.data());
  }
  explicit Argument(const std::vector<std::uint8_t>& big_endian) : Argument{} {
    std::ranges::reverse_copy(big_endian, reinterpret_cast<std::uint8_t*>(limbs_.data()));
  }
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;
  ~Argument() = default;

  template <class T>
  T** as() {
    return static_cast<T**>(
        static_cast<void*>(lanes_.data()));  // NOLINT(bugprone-casting-through-void)
  }

 private:
  std::array<int64u, 64> limbs_{};
  std::array<void*, 8> lanes_{};
};

struct Curves {
  Argument key{0x31}, nonce{0x52}, message{0x73}, x, y, edwards, ecdsa_r, ecdsa_s, eddsa_r, eddsa_s,
      out;
  Argument x384, y384, r384, s384;
  std::array<int32u, 8> sizes{};

  Curves() {
    sizes.fill(sizeof(Message));
    verify((mbx_nistp256_ecpublic_key_mb8(x.as<int64u>(), y.as<int64u>(), nullptr,
                                          key.as<const int64u>(), nullptr) |
            mbx_ed25519_public_key_mb8(edwards.as<ed25519_public_key>(),
                                       key.as<const ed25519_private_key>()) |
            mbx_nistp384_ecpublic_key_mb8(x384.as<int64u>(), y384.as<int64u>(), nullptr,
                                          key.as<const int64u>(), nullptr) |
            p256_sign() | p384_sign() | eddsa_sign()) == 0,
           "crypto_mb failed");
  }

  mbx_status x25519_derive() {
    return mbx_x25519_mb8(out.as<int8u>(), key.as<const int8u>(), message.as<const int8u>());
  }
  mbx_status p256_ecdh() {
    return mbx_nistp256_ecdh_mb8(out.as<int8u>(), nonce.as<const int64u>(), x.as<const int64u>(),
                                 y.as<const int64u>(), nullptr, nullptr);
  }
  mbx_status p256_sign() {
    return mbx_nistp256_ecdsa_sign_mb8(ecdsa_r.as<int8u>(), ecdsa_s.as<int8u>(),
                                       message.as<const int8u>(), nonce.as<const int64u>(),
                                       key.as<const int64u>(), nullptr);
  }
  mbx_status p256_verify() {
    return mbx_nistp256_ecdsa_verify_mb8(ecdsa_r.as<const int8u>(), ecdsa_s.as<const int8u>(),
                                         message.as<const int8u>(), x.as<const int64u>(),
                                         y.as<const int64u>(), nullptr, nullptr);
  }
  mbx_status p384_ecdh() {
    return mbx_nistp384_ecdh_mb8(out.as<int8u>(), nonce.as<const int64u>(), x384.as<const int64u>(),
                                 y384.as<const int64u>(), nullptr, nullptr);
  }
  mbx_status p384_sign() {
    return mbx_nistp384_ecdsa_sign_mb8(r384.as<int8u>(), s384.as<int8u>(),
                                       message.as<const int8u>(), nonce.as<const int64u>(),
                                       key.as<const int64u>(), nullptr);
  }
  mbx_status p384_verify() {
    return mbx_nistp384_ecdsa_verify_mb8(r384.as<const int8u>(), s384.as<const int8u>(),
                                         message.as<const int8u>(), x384.as<const int64u>(),
                                         y384.as<const int64u>(), nullptr, nullptr);
  }
  mbx_status eddsa_sign() {
    return mbx_ed25519_sign_mb8(eddsa_r.as<ed25519_sign_component>(),
                                eddsa_s.as<ed25519_sign_component>(), message.as<const int8u>(),
                                sizes.data(), key.as<const ed25519_private_key>(),
                                edwards.as<const ed25519_public_key>());
  }
  mbx_status ed25519_verify() {
    return mbx_ed25519_verify_mb8(
        eddsa_r.as<const ed25519_sign_component>(), eddsa_s.as<const ed25519_sign_component>(),
        message.as<const int8u>(), sizes.data(), edwards.as<const ed25519_public_key>());
  }
};

template <mbx_status (Curves::*Call)()>
support::MakeStep on_a_curve() {
  return []() -> support::Step {
    return [curves = std::make_shared<Curves>()] { return std::invoke(Call, *curves) == 0; };
  };
}

struct Rsa {
  Rsa(int size, const support::RsaNumbers& key)
      : bits{size}, p{key.p}, q{key.q}, dp{key.dp}, dq{key.dq}, qinv{key.qinv} {}

  mbx_status sign() {
    return mbx_rsa_private_crt_mb8(block.as<const int8u>(), out.as<int8u>(), p.as<const int64u>(),
                                   q.as<const int64u>(), dp.as<const int64u>(),
                                   dq.as<const int64u>(), qinv.as<const int64u>(), bits, method,
                                   workspace.data());
  }

  int bits;
  Argument p, q, dp, dq, qinv, block{0x31}, out;
  const mbx_RSA_Method* method = mbx_RSA_private_crt_Method(bits);
  std::vector<int8u> workspace =
      std::vector<int8u>(static_cast<std::size_t>(mbx_RSA_Method_BufSize(method)));
};

template <int Bits>
support::MakeStep with_rsa() {
  static const support::RsaNumbers key = support::seeded_rsa_numbers(Bits);
  return []() -> support::Step {
    return [rsa = std::make_shared<Rsa>(Bits, key)] { return rsa->sign() == 0; };
  };
}

}  // namespace of_crypto_mb
}  // namespace

double bare_crypto_mb_rate(std::string_view operation) {
  using namespace of_crypto_mb;
  const std::map<std::string_view, support::MakeStep (*)()> steps{
      {"x25519_derive", &on_a_curve<&Curves::x25519_derive>},
      {"p256_ecdh", &on_a_curve<&Curves::p256_ecdh>},
      {"p256_sign", &on_a_curve<&Curves::p256_sign>},
      {"p256_verify", &on_a_curve<&Curves::p256_verify>},
      {"p384_ecdh", &on_a_curve<&Curves::p384_ecdh>},
      {"p384_sign", &on_a_curve<&Curves::p384_sign>},
      {"p384_verify", &on_a_curve<&Curves::p384_verify>},
      {"ed25519_sign", &on_a_curve<&Curves::eddsa_sign>},
      {"ed25519_verify", &on_a_curve<&Curves::ed25519_verify>},
      {"rsa2048_private", &with_rsa<2048>},
      {"rsa3072_private", &with_rsa<3072>},
      {"rsa4096_private", &with_rsa<4096>}};
  const support::Load load{support::all_cores(), 0, std::chrono::milliseconds{300}};
  return 8 * support::measure(load, steps.at(operation)()).rate();
}

}  // namespace gbp::bench
