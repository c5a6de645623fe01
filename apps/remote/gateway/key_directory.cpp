#include "gateway/key_directory.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

#include "gbp/detail/os/log.hpp"
#include "held/batched.hpp"

namespace gbp::remote {

RemoteKey::RemoteKey(const held::Record& description)
    : reference{held::Reference::described_by(description)}, type{description.at("type")} {
  for (std::string& name : description.all("remote")) clients_.insert(std::move(name));
}

bool RemoteKey::is_for(const std::vector<std::string>& names) const {
  return std::ranges::any_of(names,
                             [&](const std::string& name) { return clients_.contains(name); });
}

held::Scheme RemoteKey::usual_scheme() const noexcept {
  if (type == "RSA-PSS") return held::Scheme::rsa_pss;
  if (type.starts_with("RSA-")) return held::Scheme::rsa_pkcs1;
  if (type.starts_with("ML-DSA-")) return held::Scheme::mldsa;
  return type == "ED25519" ? held::Scheme::ed25519 : held::Scheme::ecdsa;
}

bool RemoteKey::has_short_signatures() const {
  const held::Scheme scheme = usual_scheme();
  if (scheme == held::Scheme::rsa_pkcs1)
    return std::stoul(type.substr(4)) <= 8 * held::short_signature;
  return scheme == held::Scheme::ecdsa || scheme == held::Scheme::ed25519;
}

const EVP_PKEY* RemoteKey::public_key() const {
  const std::lock_guard lock{decoding_};
  if (!public_key_) public_key_ = reference.decode_public_key();
  return public_key_.get();
}

std::shared_ptr<const KeyDirectory::Keys> KeyDirectory::keys() const {
  const std::lock_guard lock{mutex_};
  return keys_;
}

void KeyDirectory::refresh(detail::Clock::time_point wanted) {
  const std::lock_guard lock{refreshing_};
  if (asked_at_ >= wanted) return;
  std::this_thread::sleep_until(asked_at_ + std::chrono::milliseconds{10});
  asked_at_ = detail::Clock::now();
  std::string problem;
  try {
    ask_daemon();
  } catch (const std::runtime_error& error) {
    problem = error.what();
  }
  is_current_ = problem.empty();
  if (std::exchange(latest_problem_, problem) != problem) {
    detail::log_line(problem.empty() ? "gbpd answers again" : "not serving: " + problem);
  }
}

void KeyDirectory::ask_daemon() {
  const held::Record reply = held::send_command(
      daemon_, held::Record{}.add("command", "remote-keys").add("generation", generation_),
      std::chrono::seconds{2});
  if (reply.has("error")) throw std::runtime_error{reply.at("error")};
  if (reply.at("generation") == generation_) return;

  const auto fresh = std::make_shared<Keys>();
  for (const held::Record& key : reply.split_at("name")) {
    fresh->try_emplace(key.identifier_at("name"), key);
  }
  generation_ = reply.at("generation");
  const std::lock_guard lock{mutex_};
  keys_ = fresh;
}

}  // namespace gbp::remote
