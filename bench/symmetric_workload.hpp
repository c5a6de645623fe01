// Messages for a hash, a MAC or a cipher, and OpenSSL's way with them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "workload.hpp"

namespace gbp::bench {

template <class Op>
struct Symmetric {
  using Request = typename Op::Request;
  // Computes one request, with 64 bytes more room for its output than its message has.
  using Rival = std::function<bool(const Request&, std::span<std::uint8_t> output)>;

  // A request that succeeds, from a random message, and 64 random bytes for its key and nonce.
  std::function<Request(std::span<const std::uint8_t> message, std::span<const std::uint8_t> key)>
      make;
  // Whether OpenSSL finds the same.
  std::function<bool(const Request&, const typename Op::Response&)> agrees;
  // OpenSSL as one thread would use it, with its contexts made ahead.
  std::function<Rival()> make_rival;
};

// So many messages of one size.
struct Messages {
  static constexpr std::size_t key_size = 64;

  std::size_t size;
  std::size_t count;

  [[nodiscard]] double bytes() const { return static_cast<double>(size * count); }
};

template <class Op>
std::vector<typename Op::Request> make_requests(const Symmetric<Op>& subject, Messages messages) {
  const std::size_t each = messages.size + Messages::key_size;
  const std::size_t at_once =
      std::clamp((std::size_t{1} << 20) / each, std::size_t{1}, messages.count);
  std::vector<typename Op::Request> requests;
  requests.reserve(messages.count);
  std::vector<std::uint8_t> random;
  for (std::size_t i = 0; i < messages.count; ++i) {
    if (i % at_once == 0) random = random_records<std::uint8_t>(at_once * each);
    const auto own = std::span{random}.subspan(i % at_once * each, each);
    requests.push_back(subject.make(own.first(messages.size), own.last(Messages::key_size)));
  }
  return requests;
}

// Every item must have succeeded. OpenSSL judges up to 64 of them, and the last.
inline void verify_sample(std::span<const Status> statuses,
                          const std::function<bool(std::size_t)>& is_right) {
  verify(std::ranges::all_of(statuses, [](Status one) { return one == Status::ok; }),
         "an item failed");
  const std::size_t step = (statuses.size() / 64 + 1) | 1;  // odd, so as to meet every lane
  for (std::size_t i = 0; i < statuses.size(); i += step) verify(is_right(i), "wrong output");
  verify(is_right(statuses.size() - 1), "wrong output");
}

}  // namespace gbp::bench
