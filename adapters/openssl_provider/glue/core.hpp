#pragma once

#include <openssl/core.h>

#include <optional>

#include "support/handles.hpp"

namespace gbp::provider {

// The libcrypto that loaded the provider, and the library context that it was loaded into.
class Core {
 public:
  Core(const OSSL_CORE_HANDLE* handle, const OSSL_DISPATCH* upcalls) noexcept
      : handle_{handle}, upcalls_{upcalls} {}

  // A value in the provider's section, or one of the core's own parameters. Null if there is none.
  [[nodiscard]] const char* parameter(const char* name) const noexcept;

  // The same for another provider in the program's library context.
  [[nodiscard]] const char* parameter_of(const OSSL_PROVIDER* other,
                                         const char* name) const noexcept;

  // The program's own library context, which may be null for the default one. Nothing if the
  // program has another copy of libcrypto than gbp, whose structures gbp's copy cannot read.
  [[nodiscard]] std::optional<OSSL_LIB_CTX*> library() const noexcept;

  // Throws std::runtime_error unless the program's OpenSSL has the major version of gbp's build.
  void require_same_major_version() const;

  // Jobs are not reached through upcalls. So if the program has one libcrypto and gbp is bound to
  // another, gbp sees no job and never pauses, which nothing else would show.
  void warn_if_foreign() const noexcept;

 private:
  [[nodiscard]] bool is_foreign() const noexcept;

  const OSSL_CORE_HANDLE* handle_;
  const OSSL_DISPATCH* upcalls_;
};

}  // namespace gbp::provider
