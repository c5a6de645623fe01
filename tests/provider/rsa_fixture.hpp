// An RSA key in gbp and in unmodified OpenSSL, for comparing the two.
#pragma once

#include <openssl/rsa.h>

#include <array>
#include <string>

#include "evp.hpp"
#include "support/rsa.hpp"

namespace gbp::test::evp {

struct Rsa : Compared {
  static constexpr std::array hashes{"SHA1",     "SHA224",     "SHA256",     "SHA384",
                                     "SHA512",   "SHA512-224", "SHA512-256", "SHA3-224",
                                     "SHA3-256", "SHA3-384",   "SHA3-512",   "MD5-SHA1"};
  static constexpr Options::value_type pss{"rsa_padding_mode", "pss"};
  static constexpr Options::value_type unsalted{"rsa_pss_saltlen", "0"};
  static constexpr Options::value_type unpadded{"rsa_padding_mode", "none"};

  const support::RsaNumbers numbers = support::seeded_rsa_numbers(2048);
  const Blob message = Blob(130, 7);
  const Library on_cpu = load({{"GBP_OFFLOAD", "never"}});

  [[nodiscard]] Key key(const Library& library, const char* type = "RSA") const {
    return import_key(library, numbers, type);
  }

  // It takes only that hash, MGF1 with the other, and salts of at least 24 bytes.
  [[nodiscard]] Key restricted(const Library& library, std::string hash = "SHA384",
                               std::string mask = "SHA1") const {
    int salt = 24;
    const std::array options{
        OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_RSA_DIGEST, hash.data(), 0),
        OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_RSA_MGF1_DIGEST, mask.data(), 0),
        OSSL_PARAM_construct_int(OSSL_PKEY_PARAM_RSA_PSS_SALTLEN, &salt),
        OSSL_PARAM_construct_end()};
    return import_key(library, numbers, "RSA-PSS", options.data());
  }

  [[nodiscard]] Counts privates() const { return counts(offloaded, "rsa2048_private"); }

  [[nodiscard]] Blob digest(const char* hash) const {
    return output(EVP_MAX_MD_SIZE,
                  [&](unsigned char* out, std::size_t* size) {
                    return EVP_Q_digest(unmodified.get(), hash, nullptr, message.data(),
                                        message.size(), out, size);
                  })
        .bytes;
  }

  [[nodiscard]] Output sign_directly(const Options& options, const Blob& input,
                                     std::size_t room = 256) const {
    return same([&](const Library& library) {
      return sign(begin(library, key(library), EVP_PKEY_sign_init, options), input, room);
    });
  }

  // Checks a PSS signature from each path against the default provider's, up to its salt.
  void check_salt(auto make_key, const char* hash, const Options& options, int size) const {
    const std::string digits = std::to_string(size);
    Options exact = options;
    exact.emplace_back("rsa_pss_saltlen", digits.c_str());
    for (const Library* library : {&unmodified, &offloaded, &on_cpu}) {
      const Output made = Scheme{make_key(*library), hash, options}.sign(*library, message);
      CHECK(Scheme{make_key(unmodified), hash, exact}.verify(unmodified, made.bytes, message) == 1);
    }
  }
};

}  // namespace gbp::test::evp
