// gbpd's command line. gbpd.8 describes it too, and a test compares the two.
#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "client/quotas.hpp"
#include "signing/upstream.hpp"

namespace gbp::daemon {

struct Arguments {
  std::vector<std::string> sockets;  // none for the inherited ones, or else the default
  std::string backend = "auto";
  std::vector<int> devices{0};
  std::vector<std::string> groups;
  Limits limits;
  std::string keys;
  std::string gateway_user;
  UpstreamOptions upstream;
  std::string metrics;
};

// Gives the exit status instead, once it has printed the help, the version or a mistake.
std::variant<Arguments, int> parse_arguments(std::span<char*> words);

}  // namespace gbp::daemon
