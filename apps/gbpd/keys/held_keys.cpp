#include "keys/held_keys.hpp"

#include <openssl/crypto.h>
#include <unistd.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>

#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/printable.hpp"

namespace gbp::daemon {
namespace {

using held::Outcome;
using held::Record;

constexpr std::size_t shortest_abbreviation = 8;
// A key that has signed more recently than this is taken to be in use.
constexpr std::chrono::seconds idle_time{1};

bool is_manager(const Peer& peer) noexcept { return peer.user == 0 || peer.user == ::geteuid(); }

void log_change(std::string_view verb, const HeldKey& key, const Peer& peer) {
  Record fields;
  key.access.add_to(fields);
  std::string access{std::string_view{fields.text()}};
  std::ranges::replace(access, '\n', ';');
  detail::log_line("key ", held::to_hex(key.name()), ": ", verb, " by user ",
                   std::to_string(peer.user), ", process ", std::to_string(peer.pid),
                   access.empty() ? "" : "; it is for ", access);
}

void require_known_accounts(const AccessList& access) {
  if (access.unknown_account().empty()) return;
  throw std::runtime_error{"there is no " + access.unknown_account()};
}

// A message may quote a path, which can have any character.
Record error_reply(const std::string& message) {
  return Record{}.add("error", detail::printable(message));
}

}  // namespace

HeldKeys::HeldKeys(const KeyOptions& options) : gateway_{options.gateway} {
  if (!options.credentials.empty()) {
    for (HeldKey& key : load_credentials(options.credentials)) publish(std::move(key));
  }
  if (!options.folder.empty()) {
    for (HeldKey& key : folder_.emplace(options.folder).load()) publish(std::move(key));
  }
}

void HeldKeys::publish(HeldKey key) {
  const Shared shared = std::make_shared<const HeldKey>(std::move(key));
  const std::lock_guard lock{mutex_};
  keys_[shared->name()] = shared;
  ++generation_;
}

HeldKeys::Shared HeldKeys::find(const held::KeyName& name) const {
  const std::shared_lock lock{mutex_};
  const auto found = keys_.find(name);
  return found == keys_.end() ? nullptr : found->second;
}

std::vector<HeldKeys::Shared> HeldKeys::all() const {
  const std::shared_lock lock{mutex_};
  std::vector<Shared> keys;
  keys.reserve(keys_.size());
  for (const auto& [name, key] : keys_) keys.push_back(key);
  return keys;
}

Outcome HeldKeys::authorize(const HeldKey& key, const held::Token& token,
                            const Peer& peer) const noexcept {
  if (CRYPTO_memcmp(token.data(), key.material->reference.token().data(), token.size()) != 0) {
    return Outcome::wrong_token;
  }
  // Those who manage the keys could read their files anyway.
  const bool is_allowed = is_manager(peer) || (is_gateway(peer) ? key.access.has_remote_clients()
                                                                : key.access.admits(peer));
  if (!is_allowed) return Outcome::not_allowed;
  return key.is_retired ? Outcome::retired : Outcome::signature;
}

bool HeldKeys::may_be_gateway(const Peer& peer) const noexcept {
  return is_gateway(peer) || is_manager(peer);
}

Record HeldKeys::execute(std::string_view command, const Peer& peer) try {
  // A client that may give no command has only its first line read.
  if (command.starts_with("command: remote-keys\n")) {
    if (may_be_gateway(peer)) return remote_keys(Record::parse(command));
    return error_reply("this user is not gbpd's --gateway-user");
  }
  if (!is_manager(peer)) return error_reply("only root and gbpd's own user may manage keys");
  return manage(Record::parse(command), peer);
} catch (const std::runtime_error& error) {
  return error_reply(error.what());
}

// Describes the keys that list remote clients, unless the gateway has this generation already.
Record HeldKeys::remote_keys(const Record& command) const {
  const std::string generation = std::to_string(generation_);
  Record reply = Record{}.add("generation", generation);
  if (command.at("generation") == generation) return reply;
  for (const Shared& key : all()) {
    if (key->access.has_remote_clients()) reply.append(key->description());
  }
  return reply;
}

Record HeldKeys::manage(const Record& command, const Peer& peer) {
  const std::string& verb = command.at("command");
  if (verb == "list") return list();
  if (verb == "describe") return named(command.at("name"))->description();
  const std::lock_guard lock{changing_};
  return verb == "import" ? import(command, peer) : change(command, peer);
}

Record HeldKeys::list() const {
  if (all().empty()) static_cast<void>(folder());  // says so if there can be none
  Record reply;
  for (const Shared& key : all()) {
    reply.append(key->summary());
    reply.add("signatures", std::to_string(key->material->signatures));
    reply.add("refusals", std::to_string(key->material->refusals));
  }
  return reply;
}

// Importing a key again changes nothing, so a command that was interrupted can be repeated.
Record HeldKeys::import(const Record& command, const Peer& peer) {
  const KeyFolder& place = folder();
  Accounts accounts;
  HeldKey key = HeldKey::from_command(command, accounts);
  require_known_accounts(key.access);
  if (const Shared earlier = find(key.name())) {
    const std::string name = held::to_hex(key.name());
    if (earlier->is_retired) {
      throw std::runtime_error{"gbpd has this key, but it is retired; use: gbp key restore " +
                               name};
    }
    if (key.access != earlier->access && key.access != AccessList{{}, accounts}) {
      throw std::runtime_error{"gbpd has this key, for other clients; use: gbp key allow " + name};
    }
    if (earlier->material->signing_key() != nullptr) return earlier->description();
    // Its file is damaged. The references that are in use must go on working with the good copy.
    const auto material =
        std::make_shared<KeyMaterial>(earlier->material->reference, key.material->pem);
    key = *earlier;
    key.material = material;
    key.is_credential = false;
  }
  place.store_new(key);
  log_change("added", key, peer);
  const Record reply = key.description();
  publish(std::move(key));
  return reply;
}

Record HeldKeys::change(const Record& command, const Peer& peer) {
  const std::string& verb = command.at("command");
  HeldKey key = *named(command.at("name"));
  if (key.is_credential) {
    throw std::runtime_error{"this key comes from systemd's credentials, so change it there"};
  }
  if (verb == "purge") {
    if (!key.is_retired) throw std::runtime_error{"only a retired key can be purged"};
    folder().remove(key);
    log_change("purged", key, peer);
    const std::lock_guard lock{mutex_};
    keys_.erase(key.name());
    ++generation_;
    return key.summary();
  }

  if (verb == "retire") {
    const bool is_in_use = key.material->last_use.load() > detail::Clock::now() - idle_time;
    if (is_in_use && !key.is_retired && !command.has("now")) return Record{}.add("in-use", "yes");
    key.is_retired = true;
  } else if (verb == "restore") {
    key.is_retired = false;
  } else if (verb == "allow") {
    Accounts accounts;
    const bool was_open = std::exchange(key.access, {command, accounts}).admits_anyone();
    if (key.access.admits_anyone() && !was_open && !command.has("anyone")) {
      throw std::runtime_error{
          "the new list replaces the old, and would let any local client sign; name the users and "
          "groups again, or give --anyone"};
    }
    require_known_accounts(key.access);
  } else {
    throw std::runtime_error{"gbpd does not know this command"};
  }
  folder().store(key);
  log_change(verb == "allow" ? "given a new access list" : verb + "d", key, peer);
  const Record reply = key.summary();
  publish(std::move(key));
  return reply;
}

HeldKeys::Shared HeldKeys::named(const std::string& digits) const {
  const std::size_t full = 2 * held::KeyName{}.size();
  const auto bound = [&](char filling) {
    std::string name = digits;
    name.resize(full, filling);
    return Record{}.add("name", name).identifier_at("name");
  };
  if (digits.size() < shortest_abbreviation || digits.size() > full ||
      digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos) {
    throw std::runtime_error{"a key's name is 64 hexadecimal digits, or at least the first 8"};
  }
  const std::shared_lock lock{mutex_};
  const auto first = keys_.lower_bound(bound('0'));
  const auto end = keys_.upper_bound(bound('f'));
  if (first == end) throw std::runtime_error{"gbpd holds no key named " + digits};
  if (std::next(first) != end) throw std::runtime_error{"several keys' names begin " + digits};
  return first->second;
}

const KeyFolder& HeldKeys::folder() const {
  if (!folder_)
    throw std::runtime_error{"this gbpd has no key folder; start it with --keys FOLDER"};
  return *folder_;
}

}  // namespace gbp::daemon
