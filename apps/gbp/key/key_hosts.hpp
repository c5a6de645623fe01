// The daemons that `gbp key` talks to: this machine's, or other machines' through ssh.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "held/record.hpp"

namespace gbp::cli {

class KeyHost {
 public:
  // An empty `name` means this machine, and an empty `socket` the usual one.
  KeyHost(std::string name, std::string socket) noexcept
      : name_{std::move(name)}, socket_{std::move(socket)} {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  // Each throws std::runtime_error if there is no reply, and ask() also if the reply is an error.
  [[nodiscard]] held::Record send(const held::Record& command) const;
  [[nodiscard]] held::Record ask(const held::Record& command) const;

 private:
  std::string name_;
  std::string socket_;
};

using KeyHosts = std::vector<KeyHost>;

// Never empty.
KeyHosts key_hosts(const std::string& socket, const std::vector<std::string>& names);

// Goes on after a host has failed, and then throws std::runtime_error, which names those that did.
void for_each_host(const KeyHosts& hosts, const std::function<void(const KeyHost&)>& act);

// The far end of ssh: passes a command from standard input to the daemon, and prints its reply.
void relay(const KeyHost& host);

}  // namespace gbp::cli
