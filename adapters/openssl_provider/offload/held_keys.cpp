#include "offload/held_keys.hpp"

#include <utility>

#include "gbp/detail/os/log.hpp"
#include "gbp/dispatcher.hpp"

namespace gbp::provider {

using Time = std::chrono::steady_clock::time_point;

// Sends requests through the session, so that their jobs pause as they do for any other.
template <std::size_t Room>
class HeldKeys::Batches final : public Polled {
  using Op = held::BatchedSign<Room>;

 public:
  explicit Batches(Daemon& daemon)
      : Polled{std::chrono::milliseconds{1}},
        dispatcher{daemon,
                   {.max_batch = Room == held::short_signature ? 256 : 32,
                    .streams = 16,
                    .arena_bytes = 64U << 10,
                    .cpu_after_fork = false,
                    .own_threads = false}} {}

  Time advance() noexcept override { return dispatcher.advance(); }

  // Gives nothing if the session has failed, or gbpd is stopping.
  std::optional<held::Answer> sign(held::Request& request, Waiter& waiter,
                                   const std::shared_ptr<Accounting>& accounting) {
    const auto submit = [&](auto on_done) { return dispatcher.submit(request, on_done); };
    const auto result = waiter.await<Op>(submit, request, accounting, *this);
    if (!result || !*result || (*result)->outcome == held::Outcome::no_daemon) return std::nullopt;
    return (*result)->answer();
  }

  Dispatcher<Op, Daemon> dispatcher;
};

HeldKeys::HeldKeys(const Settings& settings, DynamicBackend& primary,
                   std::shared_ptr<Accounting> accounting)
    : accounting_{std::move(accounting)},
      daemon_{primary.is_daemon() ? *primary.daemon()
                                  : own_daemon_.emplace(backend_options(settings).daemon)},
      short_{std::make_unique<Batches<held::short_signature>>(daemon_)},
      long_{std::make_unique<Batches<held::long_signature>>(daemon_)} {}

HeldKeys::~HeldKeys() = default;

held::Answer HeldKeys::sign(held::Request& request, std::size_t longest, Waiter* waiter) {
  std::optional<held::Answer> answer;
  if (waiter != nullptr && !client_.is_away() &&
      request.input.bytes().size() <= held::longest_batched_input) {
    answer = longest <= held::short_signature ? short_->sign(request, *waiter, accounting_)
                                              : long_->sign(request, *waiter, accounting_);
  }
  if (!answer) {
    // The job sleeps while gbpd restarts, so that the server's open connections go on meanwhile.
    while (waiter != nullptr && client_.look_for_daemon() == held::Client::Presence::awaited) {
      waiter->sleep(std::chrono::milliseconds{5}, accounting_);
    }
    answer = client_.sign(request);
  }
  accounting_->statistics.gbp_count_held_request(*answer ? 0
                                                         : static_cast<unsigned>(answer->outcome));
  // OpenSSL's error has the reason too, but some servers log only that a handshake failed.
  if (!*answer) failures_.log("cannot sign with a held key: ", answer->why());
  return std::move(*answer);
}

Time HeldKeys::advance() noexcept { return std::min(short_->advance(), long_->advance()); }

bool HeldKeys::shut_down(Time limit) noexcept {
  const bool is_idle = short_->dispatcher.shut_down(limit);
  return long_->dispatcher.shut_down(limit) && is_idle;
}

}  // namespace gbp::provider
