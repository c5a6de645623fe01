// Handshakes whose post-quantum key share is damaged on its way.

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string_view>
#include <vector>

#include "kem.hpp"
#include "tls.hpp"

namespace gbp::test {
namespace {

using evp::Blob;

enum class Damage : std::uint8_t { none, shorter, longer, coefficient, point };

void damage(Blob& share, Damage how, const evp::KemType& type) {
  const std::string_view curve = type.curve == nullptr ? "" : type.curve;
  const std::size_t point_size = curve == "p256" ? 65 : 97;
  const bool starts_with_point = curve.starts_with('p');
  if (how == Damage::shorter) share.pop_back();
  if (how == Damage::longer) share.push_back(0);
  if (how == Damage::coefficient) {  // the first becomes q, the least that is too large
    const std::size_t first = starts_with_point ? point_size : 0;
    share.at(first) = 0x01;
    share.at(first + 1) = (share.at(first + 1) & 0xf0U) | 0x0dU;
  }
  if (how == Damage::point && starts_with_point) share.at(point_size - 1) ^= 1U;
  if (how == Damage::point && !starts_with_point) std::fill(share.end() - 32, share.end(), 0);
}

// Changes the one key share in a flight that starts with a hello (RFC 8446, section 4.1).
void change_share(Blob& flight, auto change) {
  const auto number = [&](std::size_t at) { return 256U * flight.at(at) + flight.at(at + 1); };
  const bool from_client = flight.at(5) == SSL3_MT_CLIENT_HELLO;
  std::vector<std::size_t> lengths{3, 7};  // where each length that covers the share stands
  std::size_t at = 5 + 4 + 2 + 32;
  at += 1U + flight.at(at);                        // the session
  at += from_client ? 2 + number(at) + 2 : 2 + 1;  // suites and compression
  lengths.push_back(at);
  for (at += 2; number(at) != TLSEXT_TYPE_key_share;) at += 4 + number(at + 2);
  lengths.push_back(at += 2);
  if (from_client) lengths.push_back(at += 2);
  lengths.push_back(at += 4);

  const auto start = flight.begin() + static_cast<std::ptrdiff_t>(at + 2);
  const std::size_t old_size = number(at);
  Blob share{start, start + static_cast<std::ptrdiff_t>(old_size)};
  change(share);
  flight.insert(flight.erase(start, start + static_cast<std::ptrdiff_t>(old_size)), share.begin(),
                share.end());
  for (const std::size_t length : lengths) {
    const std::size_t now = number(length) + share.size() - old_size;
    flight.at(length) = static_cast<std::uint8_t>(now >> 8U);
    flight.at(length + 1) = static_cast<std::uint8_t>(now);
  }
}

// One end of a connection, which runs in jobs.
class End {
 public:
  End(const Context& context, const char* group, void (*role)(SSL*))
      : connection_{SSL_new(context.get())} {
    role(connection_.get());
    SSL_set_mode(connection_.get(), SSL_MODE_ASYNC);
    SSL_set_bio(connection_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    REQUIRE(SSL_set1_groups_list(connection_.get(), group) == 1);
  }

  // Reads a flight, and returns at the first pause.
  void receive(const Blob& flight) {
    BIO_write(SSL_get_rbio(connection_.get()), flight.data(), static_cast<int>(flight.size()));
    step();
  }

  Blob answer() {
    while (SSL_waiting_for_async(connection_.get()) == 1) {
      REQUIRE(is_woken(connection_.get()));
      step();
    }
    BIO* sent = SSL_get_wbio(connection_.get());
    Blob flight(BIO_ctrl_pending(sent));
    BIO_read(sent, flight.data(), static_cast<int>(flight.size()));
    return flight;
  }

  [[nodiscard]] bool is_connected() const { return SSL_is_init_finished(connection_.get()) == 1; }

 private:
  void step() {
    SSL_do_handshake(connection_.get());
    ERR_clear_error();
  }

  Connection connection_;
};

constexpr int no_alert = -1;

// The fatal alert that a flight holds in the clear, as one that answers a hello is.
int alert_in(const Blob& flight) {
  for (std::size_t at = 0; at < flight.size(); at += 5U + 256U * flight[at + 3] + flight[at + 4]) {
    if (flight[at] == SSL3_RT_ALERT && flight.at(at + 5) == SSL3_AL_FATAL) return flight.at(at + 6);
  }
  return no_alert;
}

struct DamagedShares : evp::WithKems {
  // Runs a handshake for each damage, all at once, so that they meet in the library's batches.
  // Returns the alert of each, and checks that the sound ones complete.
  [[nodiscard]] std::vector<int> alerts(const Library& library, const evp::KemType& type,
                                        bool from_client, const std::vector<Damage>& all) const {
    const Context tested = context_for(library, unmodified, {});
    const Context peer = context_for(reference, unmodified, {});
    std::deque<End> clients;
    std::deque<End> servers;
    std::vector<Blob> flights(all.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      clients.emplace_back(from_client ? peer : tested, type.group, SSL_set_connect_state);
      servers.emplace_back(from_client ? tested : peer, type.group, SSL_set_accept_state);
    }
    const auto deliver_to = [&](std::deque<End>& ends) {
      for (std::size_t i = 0; i < all.size(); ++i) ends[i].receive(flights[i]);
      for (std::size_t i = 0; i < all.size(); ++i) flights[i] = ends[i].answer();
    };

    deliver_to(clients);
    if (!from_client) deliver_to(servers);
    for (std::size_t i = 0; i < all.size(); ++i) {
      change_share(flights[i], [&](Blob& share) { damage(share, all[i], type); });
    }
    deliver_to(from_client ? servers : clients);
    std::vector<int> sent(all.size());
    std::ranges::transform(flights, sent.begin(), alert_in);

    if (from_client) deliver_to(clients);
    deliver_to(servers);
    for (std::size_t i = 0; i < all.size(); ++i) {
      CHECK(servers[i].is_connected() == (all[i] == Damage::none));
    }
    return sent;
  }

  void expect(bool from_client, int alert) const {
    for (const evp::KemType& type : evp::kem_types) {
      INFO(std::string{type.group});
      std::vector all{Damage::none, Damage::shorter, Damage::longer};
      if (from_client) all.push_back(Damage::coefficient);  // any bytes are a ciphertext
      if (type.curve != nullptr) all.push_back(Damage::point);
      all.push_back(Damage::none);
      std::vector expected(all.size(), alert);
      expected.front() = expected.back() = no_alert;
      const auto seen =
          alike([&](const Library& in) { return alerts(in, type, from_client, all); });
      for (std::size_t i = 0; i < all.size(); ++i) CHECK(seen[i] == expected[i]);
    }
  }
};

// Under OpenSSL 3.5 these two also measure unmodified OpenSSL.
TEST_CASE_FIXTURE(DamagedShares,
                  "a client's malformed share fails alone, with OpenSSL's own alert") {
  expect(true, SSL_AD_ILLEGAL_PARAMETER);
}

TEST_CASE_FIXTURE(DamagedShares,
                  "a server's malformed share fails alone, with OpenSSL's own alert") {
  expect(false, SSL_AD_INTERNAL_ERROR);
}

}  // namespace
}  // namespace gbp::test
