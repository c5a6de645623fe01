#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "support/config_file.hpp"

namespace gbp::provider {

enum class BackendChoice : std::uint8_t { automatic, cuda, hip, multibuffer, daemon, host, none };
enum class OffloadChoice : std::uint8_t { automatic, always, never };

struct Settings {
  BackendChoice backend = BackendChoice::automatic;
  OffloadChoice offload = OffloadChoice::automatic;
  bool fallback = true;
  bool precompute = true;
  std::string socket = "/run/gbp/gbpd.sock";

  // The value that the configuration gives a name, or null.
  using Lookup = std::function<const char*(const char* name)>;

  // Reads the configuration and then the environment. Throws std::invalid_argument for a bad value
  // in either.
  static Settings read(const Lookup& configured);

  // Throws std::invalid_argument if the provider's section has a name that means nothing.
  static void check_names(const support::ConfigFile::Section& section);
};

std::string_view name_of(BackendChoice backend);

}  // namespace gbp::provider
