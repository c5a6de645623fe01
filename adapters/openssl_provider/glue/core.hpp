#pragma once

#include <openssl/core.h>

#include <cstdint>
#include <optional>
#include <span>

#include "support/handles.hpp"

namespace gbp::provider {

// The libcrypto that loaded the provider, and the library context that it was loaded into.
class Core {
 public:
  Core(const OSSL_CORE_HANDLE* handle, const OSSL_DISPATCH* upcalls) noexcept
      : handle_{handle}, upcalls_{upcalls} {}

  // Returns a value from the provider's section or one of the core's own parameters, or else null.
  [[nodiscard]] const char* parameter(const char* name) const noexcept;

  // Does the same for another provider in the program's library context.
  [[nodiscard]] const char* parameter_of(const OSSL_PROVIDER* other,
                                         const char* name) const noexcept;

  // Returns the program's library context, which is null for the default one. Returns nothing if
  // the program and gbp have different copies of libcrypto, as one cannot read the other's
  // structures.
  [[nodiscard]] std::optional<OSSL_LIB_CTX*> library() const noexcept;

  // These use a stream that OpenSSL has given to a codec. read() returns how much of `into` it has
  // filled, which is all of it unless the stream has ended.
  [[nodiscard]] std::size_t read(OSSL_CORE_BIO* stream,
                                 std::span<std::uint8_t> into) const noexcept;
  [[nodiscard]] bool write(OSSL_CORE_BIO* stream,
                           std::span<const std::uint8_t> bytes) const noexcept;

  // Throws std::runtime_error unless the program's OpenSSL has the major version of gbp's build.
  void require_same_major_version() const;

  // gbp finds the current job through the libcrypto that it is linked with. If the program has
  // another copy, gbp sees no job and never pauses. Nothing else would show that, so this logs it.
  void warn_if_foreign() const noexcept;

 private:
  [[nodiscard]] bool is_foreign() const noexcept;

  const OSSL_CORE_HANDLE* handle_;
  const OSSL_DISPATCH* upcalls_;
};

}  // namespace gbp::provider
