#pragma once

#include <dlfcn.h>

#include <chrono>
#include <deque>
#include <filesystem>
#include <vector>

#include "evp.hpp"
#include "faults.hpp"
#include "process_state.hpp"
#include "support/steps.hpp"
#include "support/tls.hpp"

namespace gbp::test {

using support::Waking;

// A server with gbp, and clients with unmodified OpenSSL.
class Site {
 public:
  Site(const Library& library, const Library& unmodified, const support::Key& key,
       const char* group = "X25519")
      : server_{support::server_context(library, unmodified, key, group)},
        client_{support::client_context(unmodified, group)} {}

  // Throws if a handshake fails.
  void shake_hands(std::size_t count, Waking waking = Waking::descriptor) const {
    std::deque<support::Connection> connections;
    std::vector<support::Connection*> all;
    while (all.size() < count)
      all.push_back(&connections.emplace_back(client_.get(), server_.get(), waking));
    support::shake_hands(all);
    for (auto& connection : connections)
      support::require(connection.transfer(100), "data was lost");
  }

  // Calls body(connection) when the server has had its first turn, and returns how that ended.
  template <class Body>
  support::Connection::Progress begin(Waking waking, Body body) const {
    support::Connection connection{client_.get(), server_.get(), waking};
    connection.step_client();
    const auto progress = connection.step_server();
    body(connection);
    return progress;
  }

  // Returns whether the connection had paused when it was freed.
  [[nodiscard]] bool abandon(Waking waking) const {
    return begin(waking, [](auto&) {}) == support::Connection::Progress::paused;
  }

 private:
  support::TlsContext server_;
  support::TlsContext client_;
};

// The provider on a card that fails on demand.
class WithFaults : public WithProvider {
 public:
  const support::Key certificate_key = evp::generate_p256(unmodified);

  WithFaults() { inject(Fault::none); }
  WithFaults(const WithFaults&) = delete;
  WithFaults& operator=(const WithFaults&) = delete;
  ~WithFaults() { inject(Fault::none); }

  static void inject(Fault fault) {
    static auto* const function = find<decltype(gbp_test_inject)>("gbp_test_inject");
    function(fault);
  }

  static std::size_t card_bytes() {
    return find<decltype(gbp_test_card_bytes)>("gbp_test_card_bytes")();
  }

  // The deadline is long, so that a slow machine cannot miss it. Only a test of deadlines shortens
  // it.
  [[nodiscard]] Library load_faulty(Library::Settings settings) const {
    settings.insert({{"GBP_BACKEND", backend}, {"GBP_DEADLINE", "100s"}});
    return Library{settings, module()};
  }

  [[nodiscard]] Library load_with_secondary(const Library::Settings& settings) const {
    auto* const offer = find<decltype(gbp_test_offer_secondary)>("gbp_test_offer_secondary");
    offer(true);
    Library library = load_faulty(settings);
    offer(false);
    return library;
  }

 private:
  template <class Function>
  static Function* find(const char* name) {
    return reinterpret_cast<Function*>(::dlsym(::dlopen(module().c_str(), RTLD_NOW), name));
  }

  static std::filesystem::path module() {
    return support::provider_module().parent_path() / "faulty" / "gbp.so";
  }
};

}  // namespace gbp::test
