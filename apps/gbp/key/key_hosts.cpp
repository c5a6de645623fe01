#include "key/key_hosts.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <iostream>
#include <stdexcept>
#include <system_error>

#include "held/client.hpp"

namespace gbp::cli {
namespace {

held::SecretText read_to_end(int descriptor) {
  held::SecretText text;
  for (ssize_t count = 1; count > 0;) {
    const std::size_t had = text.size();
    text.resize(had + 4096);
    count = ::read(descriptor, &text[had], 4096);
    text.resize(had + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return text;
}

// The command goes through ssh's standard input, so no shell sees any text of the user's.
held::Record send_by_ssh(std::string host, const held::Record& command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error{errno, std::system_category(), "cannot run ssh"};
  }
  const detail::Descriptor ours{ends[0]};
  detail::Descriptor theirs{ends[1]};
  std::array<std::string, 4> words{"ssh", "-T", "--", "gbpctl key relay"};
  const std::array arguments{words[0].data(), words[1].data(), words[2].data(),
                             host.data(),     words[3].data(), static_cast<char*>(nullptr)};
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, "ssh", &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error{error, std::system_category(), "cannot run ssh"};
  theirs = detail::Descriptor{};

  const held::SecretText text = command.text();
  ::send(ours.get(), text.data(), text.size(), MSG_NOSIGNAL);  // the status tells if this fails
  ::shutdown(ours.get(), SHUT_WR);
  const held::SecretText reply = read_to_end(ours.get());
  int status = 0;
  if (::waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error{"`gbpctl key relay` could not be run there through ssh, or failed"};
  }
  return held::Record::parse(reply);
}

}  // namespace

held::Record KeyHost::send(const held::Record& command) const {
  if (!name_.empty()) return send_by_ssh(name_, command);
  DaemonOptions options = held::daemon_options_from_environment();
  if (!socket_.empty()) options.socket = socket_;
  Daemon daemon{options};
  try {
    return held::send_command(daemon, command);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{options.socket + ": " + error.what()};
  }
}

held::Record KeyHost::ask(const held::Record& command) const {
  held::Record reply = send(command);
  if (reply.has("error")) throw std::runtime_error{reply.at("error")};
  return reply;
}

KeyHosts key_hosts(const std::string& socket, const std::vector<std::string>& names) {
  KeyHosts hosts;
  for (const std::string& name : names) {
    if (name.empty()) throw std::invalid_argument{"a name after --host is empty"};
    hosts.emplace_back(name, "");
  }
  if (hosts.empty()) hosts.emplace_back("", socket);
  return hosts;
}

void for_each_host(const KeyHosts& hosts, const std::function<void(const KeyHost&)>& act) {
  std::string failed;
  for (const KeyHost& host : hosts) {
    try {
      act(host);
    } catch (const std::runtime_error& error) {
      if (host.name().empty()) throw;
      std::cerr << "gbp: " << host.name() << ": " << error.what() << '\n';
      failed.append(failed.empty() ? "" : ", ").append(host.name());
    }
  }
  if (!failed.empty()) throw std::runtime_error{"it was not done on " + failed};
}

void relay(const KeyHost& host) {
  std::cout << host.send(held::Record::parse(read_to_end(STDIN_FILENO))).text();
}

}  // namespace gbp::cli
