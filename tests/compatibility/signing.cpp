// gbp/openssl.hpp and gbp/asio.hpp.

#include <asio/use_future.hpp>
#include <gbp/asio.hpp>
#include <gbp/openssl.hpp>
#include <vector>

#include "check.hpp"

using namespace gbp::openssl;
using gbp::Status;

static_assert(count_from_zero(Encoding::der, Encoding::raw));
static_assert(count_from_zero(KeyError::Cause::unreadable, KeyError::Cause::too_large,
                              KeyError::Cause::no_key, KeyError::Cause::needs_password,
                              KeyError::Cause::wrong_password, KeyError::Cause::not_private,
                              KeyError::Cause::cannot_sign));
static_assert(longest_key_file >= 1U << 20 && Cpu::name == "openssl" &&
              Cpu::runs<gbp::p384::Sign::Kernel>);
static_assert(gbp::Backend<AutoBackend, gbp::p384::Sign::Kernel>);

// RFC 8032, section 7.1, test 2, in PKCS #8.
int main() try {
  const PrivateKey key =
      PrivateKey::from_bytes(hex("302e020100300506032b6570042204204ccd089b28ff96da9db6c346ec114e0f5"
                                 "b8a319f35aba624da8cf6ed4fb8a6fb"),
                             Password{});
  const PublicKey public_key{key.get()};
  CHECK(key.type() == "ED25519" && key.is_accelerated() &&
        key.public_key().type() == public_key.type());
  CHECK(throws<KeyError>([] { return PublicKey::from_file("/nonexistent"); }));

  const Cpu unused{CpuOptions{.threads = 1}};
  AutoBackend backend{"openssl"};
  CHECK(backend.name() == "openssl" && !backend.description().empty());
  Signer signer{backend, {.max_in_flight = 8}};
  Verifier verifier{backend};

  const Parameters usual{.encoding = Encoding::der, .hash = {}, .pss = {}};
  const KeyAndMessage request{.key = key, .message = "r", .parameters = usual};
  CHECK(signer.wait_for_room() == Status::ok);
  const Signature made = *gbp::async_call(signer, request, asio::use_future).get();
  CHECK(starts_with(made, "92a009a9f0d4cab8720e820b5f642540"));
  CHECK(verifier.call(
      Claim{.key = public_key, .signature = made, .message = "r", .parameters = usual}));
  const Usage usage = signer.usage();
  CHECK(usage.backend == 0 && usage.openssl == 1);
} catch (...) {
  return 2;
}
