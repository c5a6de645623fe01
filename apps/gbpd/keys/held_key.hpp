// One key that the daemon holds: what is stored of it, who may use it, and its counts.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gbp/detail/os/clock.hpp"
#include "gbp/detail/os/secret_pages.hpp"
#include "gbp/openssl/keys.hpp"
#include "held/record.hpp"
#include "held/reference.hpp"
#include "service/peer.hpp"

namespace gbp::daemon {

// Finds the numbers of users and groups, and remembers them, as thousands of keys may name one.
class Accounts {
 public:
  std::optional<uid_t> user(const std::string& name);
  std::optional<gid_t> group(const std::string& name);

 private:
  std::map<std::string, std::optional<uid_t>> users_;
  std::map<std::string, std::optional<gid_t>> groups_;
};

// Who may use a key, besides having its token. Accounts are stored by name, because their numbers
// differ between the machines that a key folder is copied to.
class AccessList {
 public:
  // Reads the fields `user`, `group` and `remote`.
  AccessList(const held::Record& record, Accounts& accounts);
  void add_to(held::Record& record) const;

  // A list that names no user and no group admits every local client.
  [[nodiscard]] bool admits_anyone() const noexcept { return users_.empty() && groups_.empty(); }
  [[nodiscard]] bool admits(const Peer& peer) const noexcept;
  [[nodiscard]] bool has_remote_clients() const noexcept { return !remotes_.empty(); }
  // The first account that this machine lacks, as in `user "www"`, or nothing.
  [[nodiscard]] const std::string& unknown_account() const noexcept { return unknown_account_; }

  bool operator==(const AccessList&) const = default;

 private:
  std::vector<std::string> users_;
  std::vector<std::string> groups_;
  std::vector<std::string> remotes_;
  std::vector<uid_t> user_ids_;
  std::vector<gid_t> group_ids_;
  std::string unknown_account_;
};

// A private key that has been decoded.
struct SigningKey {
  // Throws std::runtime_error for a key of a type that gbpd does not hold.
  explicit SigningKey(const support::Key& decoded);

  const held::Scheme scheme;  // `rsa_pkcs1` for any RSA key
  const int bits;
  const openssl::PrivateKey key;
};

// The part of a key that stays the same when its state or its access list changes.
class KeyMaterial {
 public:
  KeyMaterial(held::Reference its_reference, held::SecretText its_pem) noexcept
      : reference{std::move(its_reference)}, pem{std::move(its_pem)} {}

  const held::Reference reference;
  const held::SecretText pem;

  // Workers write this for every signature, while sessions read what is around it.
  alignas(detail::cache_line) std::atomic<std::uint64_t> signatures{0};
  alignas(detail::cache_line) std::atomic<std::uint64_t> refusals{0};
  std::atomic<detail::Clock::time_point> last_use{detail::at_once};  // to within a millisecond

  // Decodes the key on first use, as OpenSSL 3.0 would take many seconds over all of a large
  // folder's. Null if the key is damaged, which is logged once.
  [[nodiscard]] const SigningKey* signing_key();

 private:
  std::once_flag decoded_;
  std::optional<SigningKey> signing_key_;
};

// It never changes while it is shared. A change replaces it with an altered copy.
struct HeldKey {
  // Reads a key's file. Throws std::runtime_error.
  static HeldKey from_file(const held::Record& file, Accounts& accounts);
  // Makes a key from an `import` command, after testing it. Throws std::runtime_error.
  static HeldKey from_command(const held::Record& command, Accounts& accounts);

  [[nodiscard]] held::Record to_file() const;
  // The name, the type, the label, the state and the access list.
  [[nodiscard]] held::Record summary() const;
  // The same, with the token and the public key, from which a reference can be made.
  [[nodiscard]] held::Record description() const;

  [[nodiscard]] const held::KeyName& name() const noexcept { return material->reference.name(); }

  std::shared_ptr<KeyMaterial> material;
  std::string type;
  std::string label;
  AccessList access;
  bool is_retired = false;
  bool is_credential = false;  // it came from systemd, so the daemon cannot change it
};

}  // namespace gbp::daemon
