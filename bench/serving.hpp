// The benchmarks of the provider as a server uses it: with its default settings.
#pragma once

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include "harness.hpp"
#include "support/steps.hpp"

namespace gbp::bench {

inline const support::Steps& steps_for(std::string_view operation) {
  return *std::ranges::find(support::all_steps(), operation, &support::Steps::operation);
}

// The provider in a server that has seen load: the card is open for these operations.
inline std::unique_ptr<support::Library> warm_provider(
    const std::string& backend, std::initializer_list<std::string_view> operations) {
  auto library =
      std::make_unique<support::Library>(support::Library::Settings{{"GBP_BACKEND", backend}});
  for (const std::string_view operation : operations) {
    const support::MakeStep make_step = steps_for(operation).in(*library);
    const std::string healthy =
        "gbp_device_healthy{op=\"" + std::string{operation} + R"(",fault="none"})";
    for (int tries = 0; library->metric(healthy) == 0; ++tries) {
      verify(tries < 100, "the back end does not open under load");
      support::measure({1, 4, std::chrono::milliseconds{100}}, make_step);
    }
  }
  return library;
}

// Each registers the benchmarks of one file.
void add_handshakes(const std::string& backend);
void add_open_loop(const std::string& backend);
void add_parity(const std::string& backend);

}  // namespace gbp::bench
