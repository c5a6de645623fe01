// The provider's DER for ECDSA signatures, against OpenSSL's, for numbers of several sizes.

#include "support/ecdsa_der.hpp"

#include <openssl/ec.h>

#include <vector>

#include "support/handles.hpp"
#include "testing.hpp"

namespace gbp::test::of_ecdsa_der {
namespace {

namespace der = support::der;

std::vector<std::uint8_t> by_openssl(der::ByteView both) {
  const int size = static_cast<int>(both.size() / 2);
  const support::Handle<ECDSA_SIG, ECDSA_SIG_free> pair{ECDSA_SIG_new()};
  REQUIRE(ECDSA_SIG_set0(pair.get(), BN_bin2bn(both.data(), size, nullptr),
                         BN_bin2bn(both.data() + size, size, nullptr)) == 1);
  std::vector<std::uint8_t> encoded(static_cast<std::size_t>(i2d_ECDSA_SIG(pair.get(), nullptr)));
  std::uint8_t* end = encoded.data();
  i2d_ECDSA_SIG(pair.get(), &end);
  return encoded;
}

// With 66 bytes, the sequence's length crosses from its short form to its long one.
TEST_CASE_TEMPLATE("ECDSA signatures have OpenSSL's DER at every length", Signature,
                   std::array<std::uint8_t, 64>, std::array<std::uint8_t, 96>,
                   std::array<std::uint8_t, 132>) {
  for (std::size_t zeros = 0; zeros <= Signature{}.size(); ++zeros) {
    for (const int rest : {0x7f, 0x80}) {
      Signature signature{};
      std::ranges::fill(std::span{signature}.subspan(zeros), static_cast<std::uint8_t>(rest));
      std::vector<std::uint8_t> encoded(der::longest<Signature>);
      encoded.resize(der::encode(signature, encoded.data()));
      CHECK(encoded == by_openssl(signature));
      CHECK(der::decode<Signature>(encoded) == signature);
      CHECK_FALSE(der::decode<Signature>(der::ByteView{encoded}.first(encoded.size() - 1)));
      encoded.insert(encoded.begin() + 1, der::one_length_byte);
      CHECK_FALSE(der::decode<Signature>(encoded));
    }
  }
}

}  // namespace
}  // namespace gbp::test::of_ecdsa_der
