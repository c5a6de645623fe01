#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string_view>
#include <vector>

#include "keys/key_folder.hpp"

namespace gbp::daemon {

struct KeyOptions {
  std::filesystem::path folder{};       // empty if there is none
  std::filesystem::path credentials{};  // the same
  // The user that gbp-gateway runs as. It may look up and use the keys that list remote clients.
  std::optional<uid_t> gateway{};
};

// All the keys that the daemon holds, and the commands that change them. Any thread may use it.
class HeldKeys {
 public:
  using Shared = std::shared_ptr<const HeldKey>;

  // Throws std::runtime_error.
  explicit HeldKeys(const KeyOptions& options);

  // Null if there is no such key.
  [[nodiscard]] Shared find(const held::KeyName& name) const;
  [[nodiscard]] std::vector<Shared> all() const;

  // `signature` if the client may sign with the key, and otherwise why not.
  [[nodiscard]] held::Outcome authorize(const HeldKey& key, const held::Token& token,
                                        const Peer& peer) const noexcept;
  // Whether the client runs as the gateway's user, or as one who manages the keys.
  [[nodiscard]] bool may_be_gateway(const Peer& peer) const noexcept;

  // Carries out one of the commands of `gbp key`. A failure is a reply with the field `error`. No
  // reply has any part of a private key.
  [[nodiscard]] held::Record execute(std::string_view command, const Peer& peer);

 private:
  [[nodiscard]] bool is_gateway(const Peer& peer) const noexcept { return peer.user == gateway_; }
  [[nodiscard]] held::Record manage(const held::Record& command, const Peer& peer);
  [[nodiscard]] held::Record remote_keys(const held::Record& command) const;
  [[nodiscard]] held::Record list() const;
  [[nodiscard]] held::Record import(const held::Record& command, const Peer& peer);
  [[nodiscard]] held::Record change(const held::Record& command, const Peer& peer);

  // The one key whose name begins with these digits. Throws std::runtime_error.
  [[nodiscard]] Shared named(const std::string& digits) const;
  [[nodiscard]] const KeyFolder& folder() const;
  void publish(HeldKey key);

  const std::optional<uid_t> gateway_;
  std::optional<KeyFolder> folder_;
  std::mutex changing_;  // held during a change, so that signing need not wait for the disk
  mutable std::shared_mutex mutex_;  // guards keys_
  std::map<held::KeyName, Shared> keys_;
  // Changes with the keys. It starts at the time, so that no two daemons' numbers meet.
  std::atomic<std::int64_t> generation_{
      std::chrono::system_clock::now().time_since_epoch().count()};
};

}  // namespace gbp::daemon
