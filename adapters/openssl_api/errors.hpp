#pragma once

#include <openssl/err.h>

namespace gbp::openssl::detail {

// While it lives, OpenSSL's errors are gbp's own business. The program finds this thread's error
// queue as it left it.
class PrivateErrors {
 public:
  PrivateErrors() noexcept { ERR_set_mark(); }
  PrivateErrors(const PrivateErrors&) = delete;
  PrivateErrors& operator=(const PrivateErrors&) = delete;
  ~PrivateErrors() { ERR_pop_to_mark(); }
};

}  // namespace gbp::openssl::detail
