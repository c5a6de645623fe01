#include "signing/signing_services.hpp"

#include <cstring>
#include <memory>
#include <utility>

#include "held/batched.hpp"
#include "held/connection.hpp"

namespace gbp::daemon {
namespace {

// About what a job takes of the daemon's memory, besides a long input.
constexpr std::size_t job_bytes = 1024;

// One item of a session's command.
class SessionJob final : public SigningJob {
 public:
  SessionJob(PendingCommand& pending, std::byte* out, std::size_t room) noexcept
      : pending_{pending}, item_{pending.next}, out_{out}, room_{room} {}

  [[nodiscard]] std::size_t bytes() const noexcept {
    return job_bytes + request.input.bytes().size();
  }

  void finish(held::Outcome outcome, BytesView signature) noexcept override {
    using Head = held::OutputRecord<held::short_signature>;  // the other begins in the same way
    if (signature.size() > room_) {
      outcome = held::Outcome::bad_request;
      signature = {};
    }
    const auto size = static_cast<std::uint16_t>(signature.size());
    std::memcpy(out_ + offsetof(Head, outcome), &outcome, sizeof outcome);
    std::memcpy(out_ + offsetof(Head, size), &size, sizeof size);
    std::ranges::copy(std::as_bytes(std::span{signature}), out_ + offsetof(Head, bytes));
    pending_.client.bytes_in_flight -= bytes();
    pending_.end_item(item_, Status::ok);  // after this, the session may be gone
  }

 private:
  PendingCommand& pending_;
  const std::uint32_t item_;
  std::byte* const out_;
  const std::size_t room_;
};

// Hands a session's requests to the KeySigner. It has no dispatcher of its own.
class SigningService final : public Service {
 public:
  SigningService(KeySigner& signer, std::size_t record_size, std::size_t room)
      : Service{{.name = "held_sign", .slot_bytes = job_bytes}, {}},
        signer_{signer},
        record_size_{record_size},
        room_{room} {}

  [[nodiscard]] Clock::duration item_cpu_time() const noexcept override { return {}; }
  Status prepare() override { return Status::ok; }
  void flush() noexcept override { signer_.flush(); }
  bool shut_down(Clock::time_point /*limit*/) noexcept override { return true; }

 private:
  Status submit_items(PendingCommand& pending) override {
    const Arrays arrays = pending.arrays;
    SessionClient& client = pending.client;
    for (; pending.next < arrays.items; ++pending.next) {
      if (client.bytes_in_flight >= options.max_in_flight * request_size) return Status::queue_full;
      held::InputRecord record{};
      snapshot(&record, arrays.in + pending.next * sizeof record, sizeof record);
      if (!detail::lies_within(record.input, arrays.input_arena.size()) ||
          record.input.size > held::longest_batched_input) {
        pending.end_item(pending.next, Status::invalid_input);
        continue;
      }
      const auto job =
          std::make_shared<SessionJob>(pending, arrays.out + pending.next * record_size_, room_);
      job->request = {record.header,
                      arrays.input_arena.subspan(record.input.offset, record.input.size)};
      client.bytes_in_flight += job->bytes();
      signer_.submit(job, client.peer);
    }
    return Status::ok;
  }

  KeySigner& signer_;
  const std::size_t record_size_;
  const std::size_t room_;
};

template <std::size_t Room>
void add_signing_service(Services& services, KeySigner& signer) {
  services[held::BatchedSign<Room>::Kernel::gbp_format] =
      std::make_unique<SigningService>(signer, sizeof(held::OutputRecord<Room>), Room);
}

}  // namespace

void add_signing_services(Services& services, KeySigner& signer) {
  add_signing_service<held::short_signature>(services, signer);
  add_signing_service<held::long_signature>(services, signer);
}

held::SecretText answer_call(HeldKeys& keys, KeySigner& signer, wire::Purpose purpose,
                             const Peer& peer, std::string_view message) {
  if (purpose == wire::Purpose::keys) return keys.execute(message, peer).text();
  const auto request = held::decode_request(message);
  return encode(request ? signer.sign(*request, peer) : held::Answer{held::Outcome::bad_request});
}

}  // namespace gbp::daemon
