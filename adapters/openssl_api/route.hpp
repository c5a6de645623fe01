// One of the dispatchers of a Signer or a Verifier, and how a job on it ends.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "backend_choice.hpp"
#include "gbp/dispatcher.hpp"
#include "operations.hpp"

namespace gbp::openssl::detail {

// Shared with the jobs, which a CompletionQueue may hold for longer than their service lasts.
struct Counters {
  alignas(cache_line) std::atomic<std::size_t> in_flight{0};
  alignas(cache_line) std::atomic<std::uint64_t> by_backend{0};
  std::atomic<std::uint64_t> by_openssl{0};
};

// Counts as one request in flight while it lives.
class InFlight {
 public:
  explicit InFlight(std::shared_ptr<Counters> shared) noexcept
      : counters{std::move(shared)},
        load{counters->in_flight.fetch_add(1, std::memory_order_relaxed) + 1} {}
  InFlight(const InFlight&) = delete;
  InFlight& operator=(const InFlight&) = delete;
  ~InFlight() { counters->in_flight.fetch_sub(1, std::memory_order_relaxed); }

  const std::shared_ptr<Counters> counters;
  const std::size_t load;  // how many there were, with this one, when it began
};

// Whether the back end has given a request's last word. Otherwise OpenSSL computes it.
constexpr bool is_answer(Status status) noexcept {
  return status == Status::ok || status == Status::bad_signature;
}

// A dispatcher, without its operation's type.
template <class Request, class Response>
class Route {
 public:
  using Item = Work<Request, Response>;

  // Delivers a job's result. It runs where the program's callback does.
  struct Completion {
    std::shared_ptr<Job<Request, Response>> job;
    Counters* counters;  // which the job keeps alive
    bool is_openssl;

    void operator()(Result<Response>&& result) const {
      if (result.status() != Status::shut_down) {
        const bool is_by_backend = !is_openssl && is_answer(result.status());
        (is_by_backend ? counters->by_backend : counters->by_openssl)
            .fetch_add(1, std::memory_order_relaxed);
        if (!is_openssl && !is_by_backend) result = compute_here(job->request);
      }
      job->end(std::move(result));
    }
  };

  Route() = default;
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;
  virtual ~Route() = default;

  virtual Result<Response> call(Item&& item) = 0;
  virtual Result<Ticket> submit(Item&& item, CompletionQueue* queue, Completion&& completion) = 0;
  virtual Status run(std::span<const Item> items, std::span<Response> responses,
                     std::span<Status> statuses) = 0;
  virtual Status prepare() = 0;
  virtual Status wait_for_room(Clock::time_point limit) = 0;
  virtual void close() noexcept = 0;

  static Result<Response> compute_here(const Request& request) noexcept {
    Response response{};
    const Status status = compute(request, response);
    return status == Status::ok ? Result<Response>{std::move(response)} : Result<Response>{status};
  }
};

template <class Op, class B, class Base>
class RouteFor final : public Base {
 public:
  using Item = typename Base::Item;
  using Response = typename Op::Response;

  RouteFor(B& backend, const Options& options) : dispatcher_{backend, options} {}

  Result<Response> call(Item&& item) override { return dispatcher_.call(std::move(item)); }
  Result<Ticket> submit(Item&& item, CompletionQueue* queue,
                        typename Base::Completion&& completion) override {
    return queue == nullptr ? dispatcher_.submit(std::move(item), std::move(completion))
                            : dispatcher_.submit(std::move(item), *queue, std::move(completion));
  }
  Status run(std::span<const Item> items, std::span<Response> responses,
             std::span<Status> statuses) override {
    return dispatcher_.run(items, responses, statuses);
  }
  Status prepare() override { return dispatcher_.prepare(); }
  Status wait_for_room(Clock::time_point limit) override {
    return dispatcher_.wait_for_room(limit);
  }
  void close() noexcept override { dispatcher_.close(); }

 private:
  Dispatcher<Op, B> dispatcher_;
};

// Opens channels to the gbpd that holds keys. A program without a key reference never looks for it.
struct KeyHolder {
  template <Kernel K>
  [[nodiscard]] Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) const {
    return HeldKeyDaemon::get().daemon.open<K>(wanted);
  }
};

// Opens channels on whichever back end this process has chosen.
struct Accelerator {
  const AutoBackend& backend;

  template <Kernel K>
  [[nodiscard]] Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) const {
    const auto& chosen = choice_of(backend).accelerator;
    if (!chosen) return Status::unsupported;
    return chosen->open<K>(wanted);
  }
};

}  // namespace gbp::openssl::detail
