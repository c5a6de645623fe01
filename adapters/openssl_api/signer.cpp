// The inside of a Signer or a Verifier: a dispatcher for each scheme and one for OpenSSL, and the
// choice among them.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <iterator>
#include <memory>
#include <span>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

#include "at_exit.hpp"
#include "gbp/reason.hpp"
#include "route.hpp"

namespace gbp::openssl {

template <class RequestType, class ResponseType>
class SignatureService<RequestType, ResponseType>::Routes {
  using Route = detail::Route<Request, Response>;
  using Item = typename Route::Item;
  using Scheme = detail::Scheme;
  static constexpr std::size_t scheme_count = std::tuple_size_v<detail::Schemes>;
  static constexpr auto by_openssl = static_cast<std::size_t>(Scheme::none);
  static constexpr std::size_t route_count = static_cast<std::size_t>(Scheme::held_long) + 1;

 public:
  Routes(const AutoBackend& backend, const Options& options) : accelerator_{backend} {
    if (!options.own_threads)
      throw std::invalid_argument{"gbp: a Signer or a Verifier needs own_threads"};
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (add_route<Index>(options), ...);
    }(std::make_index_sequence<scheme_count>{});

    // OpenSSL's threads need the cores, and a deadline would have nothing to fall back on.
    const Options for_openssl{.max_batch = options.max_batch,
                              .max_in_flight = options.max_in_flight,
                              .workers = 1,
                              .spin = false};
    routes_.at(by_openssl) =
        std::make_unique<detail::RouteFor<detail::ByOpenSsl<Request, Response>, Host, Route>>(
            host_, for_openssl);
    if constexpr (std::is_same_v<Request, KeyAndMessage>) {
      add_held_route<held::short_signature>(Scheme::held_short, options);
      add_held_route<held::long_signature>(Scheme::held_long, options);
    }
    static_cast<void>(choice_of(backend));
  }

  void close() noexcept {
    for (const auto& route : routes_) {
      if (route) route->close();
    }
  }

  Result<Response> call(const Request& request) {
    const detail::InFlight in_flight{counters_};
    if (const Scheme scheme = choose(detail::scheme_for(request), in_flight.load);
        scheme != Scheme::none) {
      auto result = route(scheme).call(borrow(request));
      if (detail::is_answer(result.status())) {
        ++counters_->by_backend;
        return result;
      }
    }
    ++counters_->by_openssl;
    return Route::compute_here(request);
  }

  Result<Ticket> submit(std::shared_ptr<Job> job, CompletionQueue* queue) {
    auto in_flight = std::make_shared<detail::InFlight>(counters_);
    const Scheme scheme = choose(detail::scheme_for(job->request), in_flight->load);
    job->in_flight = std::move(in_flight);
    Item item{{job, &job->request}};
    return route(scheme).submit(std::move(item), queue,
                                {std::move(job), counters_.get(), scheme == Scheme::none});
  }

  // Requires spans of one length.
  void run(std::span<const Request> requests, std::span<Response> responses,
           std::span<Status> statuses) {
    std::array<std::vector<std::size_t>, route_count> groups;
    for (std::size_t i = 0; i < requests.size(); ++i) {
      groups.at(static_cast<std::size_t>(detail::scheme_for(requests[i]))).push_back(i);
    }
    std::vector<std::size_t>& left = groups.at(by_openssl);
    for (std::size_t index = 0; index < route_count; ++index) {
      const std::vector<std::size_t>& group = groups.at(index);
      if (group.empty() || index == by_openssl) continue;
      const Scheme scheme = choose(static_cast<Scheme>(index), group.size());
      if (scheme != Scheme::none) run_on(scheme, group, requests, responses, statuses);
      const std::size_t left_before = left.size();
      std::ranges::copy_if(group, std::back_inserter(left), [&](std::size_t i) {
        return scheme == Scheme::none || !detail::is_answer(statuses[i]);
      });
      counters_->by_backend += group.size() - (left.size() - left_before);
    }

    counters_->by_openssl += left.size();
    const bool uses_threads = cores_ > 1 && left.size() >= worth_threads;
    if (uses_threads) run_on(Scheme::none, left, requests, responses, statuses);
    for (const std::size_t i : left) {
      if (uses_threads && reason_for(statuses[i]) == Reason::none) continue;
      responses[i] = {};
      statuses[i] = detail::compute(requests[i], responses[i]);
    }
  }

  // A dispatcher that has never been used has room, and is not started just to say so.
  Status wait_for_room(detail::Clock::time_point limit) {
    for (std::size_t index = 0; index < routes_.size(); ++index) {
      const Status room = is_used_.at(index).load(std::memory_order_relaxed)
                              ? routes_.at(index)->wait_for_room(limit)
                              : Status::ok;
      if (room != Status::ok) return room;
    }
    return Status::ok;
  }

  [[nodiscard]] Usage usage() const noexcept {
    return {counters_->by_backend, counters_->by_openssl};
  }

 private:
  // Fewer requests than this take a core less time than waking other threads for them would save.
  static constexpr std::size_t worth_threads = 16;

  template <std::size_t Index>
  void add_route(Options options) {
    using Op = detail::OnBackend<std::tuple_element_t<Index, detail::Schemes>, Request>;
    options.cpu_after_fork = false;
    std::get<Index>(routes_) =
        std::make_unique<detail::RouteFor<Op, detail::Accelerator, Route>>(accelerator_, options);
    std::get<Index>(kernels_) = registry::kernel_id<typename Op::Kernel>;
  }

  template <std::size_t Room>
  void add_held_route(Scheme scheme, Options options) {
    options.cpu_after_fork = false;
    routes_.at(static_cast<std::size_t>(scheme)) =
        std::make_unique<detail::RouteFor<detail::ByHeldKey<Room>, detail::KeyHolder, Route>>(
            key_holder_, options);
  }

  Route& route(Scheme scheme) {
    const auto index = static_cast<std::size_t>(scheme);
    if (!is_used_.at(index).load(std::memory_order_relaxed)) is_used_.at(index) = true;
    return *routes_.at(index);
  }

  // Returns the scheme if the back end should take a request that is one of `load`, and else
  // `none`.
  //
  // While each request has a core, OpenSSL is quicker than the trip to a card. The multi-buffer
  // back end takes as long over one request as over eight, so it needs eight for each core.
  Scheme choose(Scheme scheme, std::size_t load) {
    // A held key's request is quicker by a call of its own, which compute() makes, than by a batch.
    if (scheme > Scheme::none) return load > cores_ ? if_healthy(scheme) : Scheme::none;
    const detail::BackendChoice& choice = choice_of(accelerator_.backend);
    if (scheme == Scheme::none || !choice.accelerator ||
        !choice.accelerator->runs(kernels_.at(static_cast<std::size_t>(scheme)))) {
      return Scheme::none;
    }
    const bool is_card = choice.accelerator->kind() == registry::BackendKind::card;
    if (!choice.is_named && load <= (is_card ? cores_ : 8 * cores_)) return Scheme::none;
    return if_healthy(scheme);
  }

  Scheme if_healthy(Scheme scheme) {
    const Status health = route(scheme).prepare();
    return health == Status::ok || health == Status::pending ? scheme : Scheme::none;
  }

  static Item borrow(const Request& request) noexcept {
    return {{std::shared_ptr<void>{}, &request}};
  }

  void run_on(Scheme scheme, const std::vector<std::size_t>& group,
              std::span<const Request> requests, std::span<Response> responses,
              std::span<Status> statuses) {
    std::vector<Item> items;
    items.reserve(group.size());
    for (const std::size_t i : group) items.push_back(borrow(requests[i]));
    std::vector<Response> answers(group.size());
    std::vector<Status> outcomes(group.size());
    route(scheme).run(items, answers, outcomes);
    for (std::size_t at = 0; at < group.size(); ++at) {
      responses[group[at]] = std::move(answers[at]);
      statuses[group[at]] = outcomes[at];
    }
  }

  detail::Accelerator accelerator_;
  detail::KeyHolder key_holder_;
  const std::size_t cores_ = detail::usable_cores();
  const std::shared_ptr<detail::Counters> counters_ = std::make_shared<detail::Counters>();
  Host host_;
  std::array<registry::KernelId, scheme_count> kernels_{};
  std::array<std::atomic<bool>, route_count> is_used_{};
  std::array<std::unique_ptr<Route>, route_count> routes_;  // by Scheme; `none` is OpenSSL's
  detail::ClosedAtExit closed_at_exit_{[this] { close(); }};
};

template <class Q, class A>
SignatureService<Q, A>::SignatureService(AutoBackend& backend, const Options& options)
    : routes_{std::make_unique<Routes>(backend, options)} {}

template <class Q, class A>
SignatureService<Q, A>::~SignatureService() {
  routes_->close();  // before any dispatcher is destroyed, as a callback may submit to another
}

template <class Q, class A>
Result<A> SignatureService<Q, A>::call(const Request& request) {
  return routes_->call(request);
}

template <class Q, class A>
Result<Ticket> SignatureService<Q, A>::start(std::shared_ptr<Job> job, CompletionQueue* queue) {
  return routes_->submit(std::move(job), queue);
}

template <class Q, class A>
Status SignatureService<Q, A>::run(std::span<const Request> requests, std::span<Response> responses,
                                   std::span<Status> statuses) {
  if (requests.size() != responses.size() || requests.size() != statuses.size()) {
    std::ranges::fill(responses, Response{});
    std::ranges::fill(statuses, Status::invalid_input);
    return Status::invalid_input;
  }
  routes_->run(requests, responses, statuses);
  const auto failed = std::ranges::find_if(statuses, [](Status one) { return one != Status::ok; });
  return failed == statuses.end() ? Status::ok : *failed;
}

template <class Q, class A>
Status SignatureService<Q, A>::wait_for_room(std::chrono::steady_clock::time_point limit) {
  return routes_->wait_for_room(limit);
}

template <class Q, class A>
Usage SignatureService<Q, A>::usage() const noexcept {
  return routes_->usage();
}

template class SignatureService<KeyAndMessage, Signature>;
template class SignatureService<Claim, Nothing>;

}  // namespace gbp::openssl
