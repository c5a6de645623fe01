#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "held/client.hpp"
#include "held/reference.hpp"

namespace gbp::remote {

// What gbpd tells the gateway about a key that lists remote clients. None of it is the private key.
class RemoteKey {
 public:
  // Throws std::runtime_error.
  explicit RemoteKey(const held::Record& description);

  const held::Reference reference;
  const std::string type;

  // Whether it lists one of the names in a client's certificate.
  [[nodiscard]] bool is_for(const std::vector<std::string>& names) const;
  [[nodiscard]] held::Scheme usual_scheme() const noexcept;
  // Whether they are known to fit in held::short_signature bytes.
  [[nodiscard]] bool has_short_signatures() const;
  // Decodes it on first use. Throws std::runtime_error.
  [[nodiscard]] const EVP_PKEY* public_key() const;

 private:
  std::set<std::string> clients_;
  mutable std::mutex decoding_;
  mutable support::Key public_key_;
};

// The gateway's copy of gbpd's list of such keys. Any thread may use it.
class KeyDirectory {
 public:
  using Keys = std::map<held::KeyName, RemoteKey>;

  // `daemon` must outlive it.
  explicit KeyDirectory(Daemon& daemon) noexcept : daemon_{daemon} {}

  [[nodiscard]] std::shared_ptr<const Keys> keys() const;

  // Asks gbpd whether the list has changed, unless a question has begun since `wanted`. Clients can
  // cause this by naming unknown keys, so questions are some milliseconds apart.
  void refresh(detail::Clock::time_point wanted);

  // Whether gbpd answered the latest question.
  [[nodiscard]] bool is_current() const noexcept { return is_current_; }

 private:
  void ask_daemon();

  Daemon& daemon_;
  std::atomic<bool> is_current_{false};

  std::mutex refreshing_;  // guards the next three
  detail::Clock::time_point asked_at_{};
  std::string generation_;
  std::string latest_problem_;

  mutable std::mutex mutex_;  // guards keys_
  std::shared_ptr<const Keys> keys_ = std::make_shared<const Keys>();
};

}  // namespace gbp::remote
