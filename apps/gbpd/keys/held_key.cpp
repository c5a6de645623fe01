#include "keys/held_key.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "gbp/detail/os/log.hpp"
#include "held/accounts.hpp"
#include "held/requests.hpp"

namespace gbp::daemon {
namespace {

constexpr std::string_view key_format = "1";
// OpenSSL reads a PEM file in pieces of 254 bytes, so a longer line could seem to begin a block.
constexpr std::size_t longest_value = 240;
constexpr std::size_t most_names = 1000;

std::string short_value(std::string value, std::string_view field) {
  if (value.size() <= longest_value) return value;
  throw std::runtime_error{"the " + std::string{field} + " is over the limit of 240 bytes"};
}

std::vector<std::string> names_in(const held::Record& record, std::string_view field) {
  std::vector<std::string> names = record.all(field);
  if (names.size() > most_names)
    throw std::runtime_error{"a list is over the limit of 1,000 names"};
  for (const std::string& name : names) {
    if (short_value(name, field).empty()) throw std::runtime_error{"a name in a list is empty"};
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

held::Scheme require_scheme(const support::Key& key) {
  if (const auto scheme = held::scheme_of(key.get())) return *scheme;
  throw std::runtime_error{"gbpd holds RSA, ECDSA, Ed25519 and ML-DSA keys, and this is none"};
}

// A key whose parts do not fit together would be accepted, and then fail every handshake.
void require_consistent(const support::Key& key) {
  const support::KeyContext context{EVP_PKEY_CTX_new_from_pkey(nullptr, key.get(), nullptr)};
  support::require(context && EVP_PKEY_pairwise_check(context.get()) == 1,
                   "the parts of this key do not belong together");
}

}  // namespace

std::optional<uid_t> Accounts::user(const std::string& name) {
  const auto known = users_.find(name);
  return known != users_.end() ? known->second : users_[name] = held::find_user(name);
}

std::optional<gid_t> Accounts::group(const std::string& name) {
  const auto known = groups_.find(name);
  return known != groups_.end() ? known->second : groups_[name] = held::find_group(name);
}

AccessList::AccessList(const held::Record& record, Accounts& accounts)
    : users_{names_in(record, "user")},
      groups_{names_in(record, "group")},
      remotes_{names_in(record, "remote")} {
  const auto note = [&](auto id, auto& ids, const char* kind, const std::string& name) {
    if (id) ids.push_back(*id);
    if (!id && unknown_account_.empty()) unknown_account_ = kind + (" \"" + name + '"');
  };
  for (const std::string& name : users_) note(accounts.user(name), user_ids_, "user", name);
  for (const std::string& name : groups_) note(accounts.group(name), group_ids_, "group", name);
}

void AccessList::add_to(held::Record& record) const {
  for (const std::string& name : users_) record.add("user", name);
  for (const std::string& name : groups_) record.add("group", name);
  for (const std::string& name : remotes_) record.add("remote", name);
}

bool AccessList::admits(const Peer& peer) const noexcept {
  return admits_anyone() || std::ranges::count(user_ids_, peer.user) != 0 ||
         std::ranges::find_first_of(group_ids_, peer.groups) != group_ids_.end();
}

SigningKey::SigningKey(const support::Key& decoded)
    : scheme{require_scheme(decoded)}, bits{EVP_PKEY_get_bits(decoded.get())}, key{decoded.get()} {}

const SigningKey* KeyMaterial::signing_key() {
  std::call_once(decoded_, [&] {
    try {
      const support::Key key = held::decode_private_key(pem);
      support::require(held::encode_public_key(key.get()) == reference.public_key(),
                       "the private key is not that of the public key");
      signing_key_.emplace(key);
    } catch (const std::runtime_error& error) {
      detail::log_line("key ", held::to_hex(reference.name()), ": ", error.what());
    }
  });
  return signing_key_ ? &*signing_key_ : nullptr;
}

HeldKey HeldKey::from_file(const held::Record& file, Accounts& accounts) {
  if (file.at(held::key_format_field) != key_format) {
    throw std::runtime_error{"it has a format that only a later release of gbp reads"};
  }
  held::Reference reference = held::Reference::described_by(file);
  if (reference.name() != file.identifier_at("name")) {
    throw std::runtime_error{"the name is not the hash of the public-key"};
  }
  const std::string& state = file.at("state");
  if (state != "active" && state != "retired") {
    throw std::runtime_error{"the state is neither active nor retired"};
  }
  if (file.private_key.find("-----END PRIVATE KEY-----") == held::SecretText::npos) {
    throw std::runtime_error{"the private key is missing, or cut short"};
  }
  return {.material = std::make_shared<KeyMaterial>(std::move(reference), file.private_key),
          .type = file.at("type"),
          .label = file.at("label"),
          .access = {file, accounts},
          .is_retired = state == "retired"};
}

HeldKey HeldKey::from_command(const held::Record& command, Accounts& accounts) {
  const support::Key key = held::decode_private_key(command.private_key);
  const SigningKey usable{key};
  require_consistent(key);
  return {.material = std::make_shared<KeyMaterial>(
              held::Reference{held::encode_public_key(key.get()), command.identifier_at("token")},
              held::encode_private_key(key.get())),
          .type = std::string{usable.key.type()},
          .label = short_value(command.at("label"), "label"),
          .access = {command, accounts}};
}

held::Record HeldKey::summary() const {
  held::Record record;
  record.add("name", held::to_hex(name())).add("type", type).add("label", label);
  record.add("state", is_retired ? "retired" : "active");
  access.add_to(record);
  return record;
}

held::Record HeldKey::description() const {
  held::Record record = summary();
  record.add("token", held::to_hex(material->reference.token()));
  record.add("public-key", held::to_hex(material->reference.public_key()));
  return record;
}

held::Record HeldKey::to_file() const {
  held::Record file;
  file.add(held::key_format_field, key_format).append(description());
  file.private_key = material->pem;
  return file;
}

}  // namespace gbp::daemon
