#pragma once

#include <sys/types.h>

#include <bitset>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gbp/detail/daemon_protocol.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "registry/backend_table.hpp"
#include "support/config_file.hpp"

namespace gbp::provider {

using registry::BackendChoice;
enum class OffloadChoice : std::uint8_t { automatic, always, never };
enum class LogChoice : std::uint8_t { automatic, standard_error, syslog, none };

using detail::Family;

// The provider's settings, which docs/settings.md describes.
struct Settings {
  BackendChoice backend = BackendChoice::automatic;
  OffloadChoice offload = OffloadChoice::automatic;
  bool fallback = true;
  bool precompute = true;
  bool precompute_nonces_unsafe_if_cloned = false;
  std::string socket = detail::wire::default_socket;
  std::optional<uid_t> daemon_user;
  std::vector<int> devices{0};
  std::optional<std::chrono::milliseconds> deadline;
  std::size_t pinned_memory = std::size_t{256} << 20;
  std::size_t stock_memory = std::size_t{32} << 20;
  std::uint64_t max_abandoned = 1000;
  LogChoice log = LogChoice::automatic;
  std::bitset<detail::family_names.size()> families_off;  // By Family.

  bool operator==(const Settings&) const = default;

  [[nodiscard]] bool is_on(Family family) const {
    return !families_off.test(static_cast<std::size_t>(family));
  }

  [[nodiscard]] bool precomputes_nonces() const noexcept {
    return precompute && precompute_nonces_unsafe_if_cloned;
  }

  // Whether an operation of these families may leave the CPU.
  [[nodiscard]] bool offloads(detail::Families families) const;

  // The deadline for a request, or zero if there is none.
  [[nodiscard]] std::chrono::milliseconds deadline_in_force() const noexcept;

  // Returns the value that the configuration gives a name, or null.
  using Lookup = std::function<const char*(const char* name)>;

  // Reads the configuration and then the environment. `section` is as much of the provider's
  // section as is known. Throws std::invalid_argument for an unknown name in it, for two spellings
  // of a name that have different values, and for a bad value anywhere.
  //
  // `sources` gets a line for each setting that is given, with its value and where that is from.
  static Settings read(const Lookup& configured, const support::ConfigFile::Section& section,
                       std::string& sources);

  // Reads only `log`, which is needed to report errors in the rest. A bad value counts as `auto`.
  static LogChoice read_log(const Lookup& configured) noexcept;
};

// Changes only ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

}  // namespace gbp::provider
