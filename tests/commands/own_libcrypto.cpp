// Linked with a static libcrypto. Makes a key in a job, and prints whose it is.

#include <openssl/async.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <iostream>

int main() {
  const auto make_key = [](void*) {
    EVP_PKEY* const key = EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519");
    if (key == nullptr) return 1;
    std::cout << OSSL_PROVIDER_get0_name(EVP_PKEY_get0_provider(key)) << '\n';
    EVP_PKEY_free(key);
    return 0;
  };
  ASYNC_WAIT_CTX* const waiting = ASYNC_WAIT_CTX_new();
  ASYNC_JOB* job = nullptr;
  int failed = 1;
  const int progress = ASYNC_start_job(&job, waiting, &failed, make_key, nullptr, 0);
  ASYNC_WAIT_CTX_free(waiting);
  return progress == ASYNC_FINISH ? failed : 1;
}
