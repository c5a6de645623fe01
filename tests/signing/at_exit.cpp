// Exits with requests in flight, on objects that are destroyed after OpenSSL has freed its state.

#include <openssl/evp.h>

#include <gbp/dispatcher.hpp>
#include <gbp/openssl.hpp>
#include <gbp/ops/x25519.hpp>
#include <memory>

namespace {

struct Services {
  gbp::openssl::AutoBackend backend{"openssl"};
  gbp::openssl::Signer signer{backend};
  gbp::Dispatcher<gbp::x25519::Derive, gbp::openssl::AutoBackend> derive{backend};
};

std::unique_ptr<Services> services;

}  // namespace

int main() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> made{
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  const gbp::openssl::PrivateKey key{made.get()};
  services = std::make_unique<Services>();
  if (!services->derive.call({{{1}}, {{9}}})) return 1;
  for (int i = 0; i < 1000; ++i) {
    if (!services->signer.submit({key, "text"}, [](const auto& /*result*/) {}) ||
        !services->derive.submit({{{1}}, {{9}}}, [](const auto& /*result*/) {})) {
      return 1;
    }
  }
}
