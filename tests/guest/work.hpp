// Ordinary use of OpenSSL, in asynchronous jobs or not. It waits with select(), and with nothing
// else.
#pragma once

#include <openssl/async.h>
#include <openssl/evp.h>
#include <openssl/params.h>
#include <openssl/provider.h>
#include <sys/select.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace host {

inline void insist(bool holds, const char* what) {
  if (holds) return;
  std::printf("failed: %s\n", what);
  static_cast<void>(std::fflush(stdout));
  std::_Exit(1);
}

inline int exchange_keys(void* /*nothing*/ = nullptr) {
  EVP_PKEY* const key = EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519");
  EVP_PKEY_CTX* const context = EVP_PKEY_CTX_new_from_pkey(nullptr, key, nullptr);
  std::array<unsigned char, 32> secret{};
  std::size_t size = secret.size();
  insist(EVP_PKEY_derive_init(context) == 1 && EVP_PKEY_derive_set_peer(context, key) == 1 &&
             EVP_PKEY_derive(context, secret.data(), &size) == 1,
         "a key exchange");
  EVP_PKEY_CTX_free(context);
  EVP_PKEY_free(key);
  return 1;
}

inline void sign_with(EVP_PKEY* key) {
  EVP_MD_CTX* const context = EVP_MD_CTX_new();
  static std::array<unsigned char, 256> signature{};
  std::size_t size = signature.size();
  const unsigned char message = 1;
  insist(EVP_DigestSignInit(context, nullptr, nullptr, nullptr, key) == 1 &&
             EVP_DigestSign(context, signature.data(), &size, &message, 1) == 1,
         "a signature");
  EVP_MD_CTX_free(context);
}

// Runs key exchanges in jobs, on one wait context.
class Exchanges {
 public:
  Exchanges() = default;
  Exchanges(const Exchanges&) = delete;
  Exchanges& operator=(const Exchanges&) = delete;
  ~Exchanges() { ASYNC_WAIT_CTX_free(waits_); }

  // Starts one or resumes it. True if it has paused.
  bool step() {
    int result = 0;
    return ASYNC_start_job(&job_, waits_, &result, &exchange_keys, nullptr, 0) == ASYNC_PAUSE;
  }

  // Of one that has paused.
  [[nodiscard]] int descriptor() const {
    int number = -1;
    std::size_t count = 0;
    ASYNC_WAIT_CTX_get_all_fds(waits_, &number, &count);
    return number;
  }

  void finish() {
    while (step()) {
      insist(descriptor() < FD_SETSIZE, "a descriptor that select() can take");
      fd_set readable{};
      FD_SET(descriptor(), &readable);
      ::select(descriptor() + 1, &readable, nullptr, nullptr, nullptr);
    }
  }

  // A job whose answer comes at once does not pause, and leaves the wait context without one.
  void get_descriptor() {
    for (int i = 0; i < 1000 && descriptor() < 0; ++i) finish();
  }

 private:
  ASYNC_WAIT_CTX* waits_ = ASYNC_WAIT_CTX_new();
  ASYNC_JOB* job_ = nullptr;
};

// The provider's count of the keys that it had from a back end. Zero without gbp.
inline unsigned long offloaded() {
  if (OSSL_PROVIDER_available(nullptr, "gbp") != 1) return 0;
  static OSSL_PROVIDER* const gbp = OSSL_PROVIDER_load(nullptr, "gbp");
  char* text = nullptr;
  std::array question{OSSL_PARAM_construct_utf8_ptr("stats", &text, 0), OSSL_PARAM_construct_end()};
  insist(OSSL_PROVIDER_get_params(gbp, question.data()) == 1, "the counters");
  const std::string series = R"(op="x25519_keygen",path="stock"} )";
  const std::string all = text;
  return std::stoul(all.substr(all.find(series) + series.size()));
}

// Works until `is_enough`, or for `most` seconds. Says which it was.
bool work_until(int most, auto is_enough) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds{most};
  while (std::chrono::steady_clock::now() < end) {
    for (int i = 0; i < 20; ++i) Exchanges{}.finish();
    if (is_enough()) return true;
    ::usleep(2000);
  }
  return false;
}

inline void work_for_a_second() {
  work_until(1, [] { return false; });
}

inline void work_until_offloaded() {
  const unsigned long before = offloaded();
  insist(work_until(60, [&] { return offloaded() > before + 100; }), "offloading");
}

}  // namespace host
