// The kinds of benchmark that any operation can have. A workload is made when its first row runs.
#pragma once

#include <chrono>
#include <initializer_list>
#include <string>
#include <string_view>

#include "dispatch_trials.hpp"
#include "kernel_trial.hpp"

#ifdef GBP_WITH_MULTIBUFFER
#include "multibuffer_trial.hpp"
#endif

namespace gbp::bench {

template <class Op>
class Rows {
 public:
  using Work = const Workload<Op>& (*)(Machine&);

  // `variant` tells rows of one operation apart, as in "/keys:1". A `name` of their own keeps them
  // from counting as the operation's at all.
  Rows(Machine& machine, Work work, const std::string& variant = "",
       std::string_view name = Op::name)
      : machine_{&machine},
        work_{work},
        name_{name},
        suffix_{std::string{"/"}.append(machine.backend_name()).append(variant)} {}

  void kernel([[maybe_unused]] std::string_view name = Op::name) const {
#ifdef GBP_WITH_CUDA
    if (!machine_->has_card) return;
    add("kernel/" + std::string{name} + suffix_, 3,
        [machine = machine_, work = work_] { return kernel_trial(machine->cuda, work(*machine)); });
#endif
  }

  // The same requests on the CPU's own batches.
  void multibuffer() const {
#ifdef GBP_WITH_MULTIBUFFER
    if (!machine_->has_multibuffer) return;
    add_counted("multibuffer/" + name_, [machine = machine_, work = work_] {
      return beside_bare_crypto_mb(work(*machine));
    });
#endif
  }

  void bulk(const std::string& kind = "bulk") const { add_row(kind, "", 1, &bulk_trial<Op>); }

  void request(std::initializer_list<unsigned> callers,
               std::uint32_t stock = Options{}.stock) const {
    const std::string kind =
        stock == Options{}.stock ? "request" : "stock:" + std::to_string(stock);
    for (const unsigned threads : callers) {
      add_row(kind, "/callers:" + std::to_string(threads), 1, &request_trial<Op>, threads, stock);
    }
  }

  // The longer a core has slept, the slower it wakes and the colder its caches.
  void latency() const {
    using std::chrono::microseconds;
    for (const microseconds idle : {microseconds{200}, microseconds{2000}}) {
      const std::string after = "/idle_us:" + std::to_string(idle.count());
      add_row("latency", after, 20, &latency_trial<Op>, std::size_t{256}, idle, Calls::one_each);
      add_row("lone", after, 20, &latency_trial<Op>, std::size_t{1}, idle, Calls::one_each);
    }
  }

  void span_latency() const {
    add_row("latency", "/span/idle_us:200", 20, &latency_trial<Op>, std::size_t{256},
            std::chrono::microseconds{200}, Calls::one_for_all);
  }

  void finish() const { add_row("finish", "", 4, &finish_trial<Op>); }

 private:
  void add_row(const std::string& kind, const std::string& variant, int iterations, auto trial,
               auto... arguments) const {
    add(kind + "/" + name_ + suffix_ + variant, machine_->has_card ? 5 * iterations : iterations,
        [=, machine = machine_, work = work_] {
          return trial(*machine, work(*machine), arguments...);
        });
  }

  Machine* machine_;
  Work work_;
  std::string name_;
  std::string suffix_;
};

}  // namespace gbp::bench
