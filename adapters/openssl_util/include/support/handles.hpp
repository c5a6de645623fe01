// Owning pointers to OpenSSL's objects, and its errors as exceptions.
#pragma once

#include <openssl/async.h>
#include <openssl/conf.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace gbp::support {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const noexcept { Free(object); }
};

template <class T, auto Free>
using Handle = std::unique_ptr<T, FreeWith<Free>>;

using LibraryContext = Handle<OSSL_LIB_CTX, OSSL_LIB_CTX_free>;
using LoadedProvider = Handle<OSSL_PROVIDER, OSSL_PROVIDER_unload>;
using Key = Handle<EVP_PKEY, EVP_PKEY_free>;
using KeyContext = Handle<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;
using DigestContext = Handle<EVP_MD_CTX, EVP_MD_CTX_free>;
using WaitContext = Handle<ASYNC_WAIT_CTX, ASYNC_WAIT_CTX_free>;

// Throws std::runtime_error, with the last entry of OpenSSL's error queue, unless `succeeded`.
inline void require(bool succeeded, const std::string& what) {
  if (succeeded) return;
  const char* detail = nullptr;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error_data(&detail, nullptr));
  std::string message = what;
  if (reason != nullptr) message.append(": ").append(reason);
  if (detail != nullptr && *detail != '\0') message.append(": ").append(detail);
  ERR_clear_error();
  throw std::runtime_error{message};
}

}  // namespace gbp::support
