// All of a dispatcher's engines in one process, as its callers see them.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "gbp/detail/engine/front_desk.hpp"
#include "gbp/detail/engine/joint_health.hpp"
#include "gbp/detail/os/process.hpp"

namespace gbp::detail {

// The main desk, and one for long requests, which is made for the first of them. That one has
// confined channels and a worker that serves only such desks, so no short request waits for a long
// one.
class DispatcherCore {
 public:
  struct Recipes {
    const OpVTable* main;
    const OpVTable* for_long;  // null if no request is
    std::uint32_t long_arena_bytes;

    template <class Op, class B>
    static constexpr Recipes of() {
      if constexpr (HasLongRequests<Op>) {
        return {&vtable_for<Op, B>, &long_recipe_for<Op, B>, Op::long_arena_bytes};
      } else {
        return {&vtable_for<Op, B>, nullptr, 0};
      }
    }
  };

  DispatcherCore(const Recipes& recipes, void* backend, const Options& options)
      : recipes_{recipes},
        backend_{backend},
        options_{options},
        health_{options.observer},
        main_{*recipes.main, backend, main_options()} {}
  DispatcherCore(const DispatcherCore&) = delete;
  DispatcherCore& operator=(const DispatcherCore&) = delete;
  ~DispatcherCore() {
    close();
  }  // both before either goes, as a callback of one may submit to the other

  [[nodiscard]] FrontDesk& main() noexcept { return main_; }

  // Each `Op` below must be the operation of the recipes.
  template <class Op>
  [[nodiscard]] FrontDesk& choose([[maybe_unused]] const auto& request) {
    if constexpr (HasLongRequests<Op>) {
      if (Op::is_long(request) && screen<Op>(request) == Status::ok) return for_long();
    }
    return main_;
  }

  // `ok` once every item has its own status, or why none was tried.
  template <class Op>
  Status run(std::span<const typename Op::Request> requests,
             std::span<typename Op::Response> responses, std::span<Status> statuses) {
    SpanCall call{requests.data(), responses.data(), statuses};
    if constexpr (SortsRequests<Op>) {
      const auto odd = std::ranges::find_if_not(requests, [](const auto& request) {
        return screen<Op>(request) == Status::ok && !is_long<Op>(request);
      });
      if (odd != requests.end()) {
        return sort_and_run<Op>(requests, responses, statuses,
                                static_cast<std::size_t>(odd - requests.begin()));
      }
    }
    const Status begun = main_.begin(call);
    if (begun == Status::ok) main_.wait_for(call);
    return begun;
  }

  // The rest are the Dispatcher's members of the same names.

  [[nodiscard]] Status health() const noexcept {
    const FrontDesk* const other = long_.find();
    return JointHealth::of(main_.engine().health(),
                           other == nullptr ? Status::pending : other->engine().health());
  }

  Status prepare() noexcept {
    const Status prepared = main_.prepare();
    FrontDesk* const other = long_.find();
    return other == nullptr ? prepared : JointHealth::of(prepared, other->prepare());
  }

  Clock::time_point advance() noexcept {
    const Clock::time_point due = main_.engine().advance();
    const FrontDesk* const other = long_.find();
    if (other == nullptr) return due;
    const std::size_t waiting = main_.engine().intake.waiting();
    const Clock::time_point other_due = other->engine().advance();
    // A callback of a long request may have submitted a short one.
    const bool has_more = !options_.own_threads && main_.engine().intake.waiting() != waiting;
    return has_more ? Clock::now() : std::min(due, other_due);
  }

  void refuse_more() noexcept {
    closed_ = true;
    for_each_engine([](Engine& engine) { engine.refuse_more(); });
  }

  bool shut_down(Clock::time_point limit) noexcept {
    refuse_more();
    bool idle = true;
    for_each_engine([&](Engine& engine) { idle = engine.shut_down(limit) && idle; });
    return idle;
  }

  void close() noexcept {
    refuse_more();
    for_each_engine([](Engine& engine) { engine.close(); });
  }

 private:
  // Each channel pins its arenas, and the first worker keeps its channels. With two, one batch is
  // packed while the other runs.
  static constexpr std::uint32_t long_streams = 2;
  static constexpr std::uint32_t largest_long_batch = 1024;

  template <class Op>
  static bool is_long([[maybe_unused]] const typename Op::Request& request) noexcept {
    if constexpr (HasLongRequests<Op>) {
      return Op::is_long(request);
    } else {
      return false;
    }
  }

  Options main_options() noexcept {
    Options options = options_;
    if (recipes_.for_long != nullptr) options.observer = health_.ear(0);
    return options;
  }

  FrontDesk& for_long() {
    FrontDesk* desk = long_.find();
    if (desk == nullptr) {
      Options options = options_;
      options.max_batch = std::min(options.max_batch, largest_long_batch);
      options.streams = std::min(options.streams, long_streams);
      options.workers = 1;
      options.arena_bytes = std::max(options.arena_bytes, recipes_.long_arena_bytes);
      options.observer = health_.ear(1);
      desk = &long_.get(*recipes_.for_long, backend_, options);
    }
    // If refuse_more() found no desk, everyone who finds one sees its flag.
    if (closed_) desk->engine().refuse_more();
    return *desk;
  }

  void for_each_engine(auto visit) noexcept {
    visit(main_.engine());
    if (const FrontDesk* const other = long_.find()) visit(other->engine());
  }

  // For a call whose first `ordinary` requests are neither refused nor long, and whose next one is.
  template <class Op>
  Status sort_and_run(std::span<const typename Op::Request> requests,
                      std::span<typename Op::Response> responses, std::span<Status> statuses,
                      std::size_t ordinary) {
    std::vector<std::size_t> short_ones(ordinary);
    std::vector<std::size_t> long_ones;
    std::iota(short_ones.begin(), short_ones.end(), std::size_t{0});
    for (std::size_t i = ordinary; i < requests.size(); ++i) {
      statuses[i] = screen<Op>(requests[i]);
      if (statuses[i] == Status::ok) {
        (is_long<Op>(requests[i]) ? long_ones : short_ones).push_back(i);
      } else {
        ct::wipe(responses[i]);
      }
    }
    SpanCall quick{requests.data(), responses.data(), statuses, &short_ones};
    SpanCall slow{requests.data(), responses.data(), statuses, &long_ones};
    return run_both(quick, slow);
  }

  Status run_both(SpanCall& quick, SpanCall& slow) {
    FrontDesk& other = slow.size() == 0 ? main_ : for_long();
    if (const Status begun = main_.begin(quick); begun != Status::ok) return begun;
    const Status begun = other.begin(slow);
    if (begun != Status::ok) recipes_.main->loops.fail({{}, {&slow, 0, slow.size()}}, begun);
    main_.wait_for(quick);
    if (begun == Status::ok) other.wait_for(slow);
    return Status::ok;
  }

  const Recipes recipes_;
  void* const backend_;
  const Options options_;
  JointHealth health_;
  std::atomic<bool> closed_{false};
  FrontDesk main_;
  PerProcess<FrontDesk> long_;
};

}  // namespace gbp::detail
