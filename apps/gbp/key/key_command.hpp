// `gbp key`, which manages the keys that gbpd holds.
#pragma once

#include <string>
#include <vector>

namespace gbp::cli {

struct KeyOptions {
  std::string action;              // the subcommand's name
  std::string socket;              // empty for $GBP_SOCKET, or else the default
  std::vector<std::string> hosts;  // to reach by ssh, instead of this machine's daemon

  std::string subject;  // the file to import, or a key's name or reference
  std::string out;
  std::string type = "P-256";
  std::string password_file;
  std::string label;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::vector<std::string> remotes;
  bool anyone = false;
  bool now = false;
};

// What `generate` can make.
const std::vector<std::string>& key_types();

// Returns the exit status, or throws a std::exception.
int key(const KeyOptions& options);

}  // namespace gbp::cli
