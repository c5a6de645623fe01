#include "at_exit.hpp"

#include <openssl/crypto.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

namespace gbp::openssl::detail {

class ExitHandler {
 public:
  // It is never destroyed, because the objects that use it may be globals.
  static ExitHandler& get() noexcept {
    alignas(ExitHandler) static std::array<std::byte, sizeof(ExitHandler)> storage;
    static auto* const handler = ::new (storage.data()) ExitHandler;
    return *handler;
  }

  std::mutex mutex;  // guards the list
  std::vector<const ClosedAtExit*> open;
  std::atomic<int> delays{0};
  std::atomic<bool> has_begun{false};

 private:
  // Handlers run in the reverse order of their registration, so OpenSSL must register its own
  // first.
  ExitHandler() noexcept {
    has_begun = OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CRYPTO_STRINGS, nullptr) != 1;
    static_cast<void>(std::atexit([] { get().run(); }));
    ::pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                     [] {
                       get().delays = 0;  // their threads are not in the child
                       get().mutex.unlock();
                     });
  }

  // The lock is not held while closing, as a last callback may make or destroy another service.
  void run() noexcept {
    while (const ClosedAtExit* const next = take_last()) next->close_();
    has_begun = true;
    while (delays != 0) std::this_thread::yield();
  }

  const ClosedAtExit* take_last() noexcept {
    const std::lock_guard lock{mutex};
    if (open.empty()) return nullptr;
    const ClosedAtExit* const last = open.back();
    open.pop_back();
    return last;
  }
};

ClosedAtExit::ClosedAtExit(std::function<void()> close) : close_{std::move(close)} {
  ExitHandler& handler = ExitHandler::get();
  const std::lock_guard lock{handler.mutex};
  handler.open.push_back(this);
}

ClosedAtExit::~ClosedAtExit() {
  ExitHandler& handler = ExitHandler::get();
  const std::lock_guard lock{handler.mutex};
  std::erase(handler.open, this);
}

ExitDelay::ExitDelay() noexcept
    : is_in_time_{++ExitHandler::get().delays != 0 && !ExitHandler::get().has_begun} {}

ExitDelay::~ExitDelay() { --ExitHandler::get().delays; }

}  // namespace gbp::openssl::detail
