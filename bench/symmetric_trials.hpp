// The benchmarks of hashes, MACs and ciphers, which count bytes of message.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "dispatch_trials.hpp"
#include "gbp/pinned.hpp"
#include "symmetric_workload.hpp"

namespace gbp::bench {

// An array in the card's memory.
template <detail::Runtime R, class T>
class OnCard {
 public:
  explicit OnCard(std::size_t count) : count_{count} {
    void* address = nullptr;
    ok(R::allocate(std::max(bytes(), std::size_t{1}), address));
    memory_ = {address, &R::release};
  }
  explicit OnCard(std::span<const T> values) : OnCard{values.size()} {
    ok(R::upload(data(), values.data(), bytes(), {}));
    wait();
  }

  [[nodiscard]] DeviceSpan<T> span() const { return {data(), count_}; }
  void zero() const { ok(R::zero(data(), bytes(), {})); }
  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(count_);
    ok(R::download(values.data(), data(), bytes(), {}));
    wait();
    return values;
  }

  // For the default stream.
  static void wait() { ok(R::synchronize({})); }

 private:
  static void ok(detail::Outcome outcome) { verify(static_cast<bool>(outcome), outcome.message); }
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t bytes() const { return count_ * sizeof(T); }

  std::size_t count_;
  std::shared_ptr<void> memory_;
};

// One set of requests, and the ways to compute it. Each gives bytes and seconds.
template <class Op>
class Contest {
 public:
  Contest(Symmetric<Op> subject, Messages messages)
      : subject_{std::move(subject)},
        messages_{messages},
        requests_{make_requests(subject_, messages)} {}

  // Device-span calls, each of which is waited for.
  template <detail::Runtime R>
  [[nodiscard]] Trial on_card(Gpu<R>& gpu) const {
    using K = typename Op::Kernel;
    const std::size_t count = messages_.count;
    const Records packed = records();
    const OnCard<R, typename Op::DeviceRequest> in{packed.requests};
    const OnCard<R, std::uint8_t> input{packed.input};
    const OnCard<R, std::uint8_t> output{packed.output_bytes};
    const OnCard<R, typename K::Out> out{count};
    const OnCard<R, Status> status{count};
    const auto dispatcher = std::make_shared<Dispatcher<Op, Gpu<R>>>(gpu);

    return [=, this] {
      const auto compute_all = [&] {
        verify(dispatcher->run(in.span(), out.span(), status.span(),
                               {.input = input.span(), .output = output.span()}) == Status::ok,
               "the call failed");
        status.wait();
      };
      compute_all();
      output.zero();
      out.zero();
      status.zero();
      status.wait();
      const Measurement measured = repeated(compute_all);
      verify_outputs(status.download(), out.download(), output.download());
      return measured;
    };
  }

  // run_pinned(), from host memory that gbp has allocated and back.
  template <detail::Runtime R>
  [[nodiscard]] Trial from_pinned(Gpu<R>& gpu) const {
    const auto allocate = [&]<class T>(std::type_identity<T>, std::size_t count) {
      return std::make_shared<Pinned<T, Gpu<R>>>(
          std::move(*Pinned<T, Gpu<R>>::allocate(gpu, count)));
    };
    const Records packed = records();
    const auto in = allocate(std::type_identity<typename Op::DeviceRequest>{}, messages_.count);
    const auto out = allocate(std::type_identity<typename Op::DeviceResponse>{}, messages_.count);
    const auto status = allocate(std::type_identity<Status>{}, messages_.count);
    const auto input = allocate(std::type_identity<std::uint8_t>{}, packed.input.size());
    const auto output = allocate(std::type_identity<std::uint8_t>{}, packed.output_bytes);
    std::ranges::copy(packed.requests, in->span().begin());
    std::ranges::copy(packed.input, input->span().begin());
    const auto dispatcher = std::make_shared<Dispatcher<Op, Gpu<R>>>(gpu);

    return [=, this] {
      const auto compute_all = [&] {
        verify(
            run_pinned(*dispatcher, {*in, *out, *status, input.get(), output.get()}) == Status::ok,
            "a request failed");
      };
      compute_all();
      std::ranges::fill(output->span(), 0);
      const Measurement measured = repeated(compute_all);
      verify_outputs({status->span().begin(), status->span().end()}, out->span(), output->span());
      return measured;
    };
  }

  // Dispatcher::run with default options, from ordinary host memory and back.
  [[nodiscard]] Trial from_host(Machine& machine) const {
    const auto dispatcher = std::make_shared<Dispatcher<Op, Machine::Backend>>(machine.backend);
    return warmed_up(machine, [this, dispatcher] {
      std::vector<typename Op::Response> responses(requests_.size());
      std::vector<Status> statuses(requests_.size());
      const Measurement measured = repeated([&] {
        verify(dispatcher->run(requests_, responses, statuses) == Status::ok, "a request failed");
      });
      verify_sample(statuses,
                    [&](std::size_t i) { return subject_.agrees(requests_[i], responses[i]); });
      return measured;
    });
  }

  // Every core that a message can be found for goes round its share, and never waits for another.
  [[nodiscard]] Trial with_openssl() const {
    const std::size_t threads = std::min<std::size_t>(support::all_cores(), messages_.count);
    const std::size_t room = messages_.size + 64;
    return [=, this, output = std::vector<std::uint8_t>(messages_.count * room)]() mutable {
      std::atomic<std::size_t> started{0};
      const support::Load load{.threads = static_cast<unsigned>(threads),
                               .duration = 2 * least_time};
      Measurement measured = support::measure(load, [&]() -> support::Step {
        const std::size_t share = messages_.count / threads;
        return [&, share, first = share * started++, turn = std::size_t{0},
                rival = subject_.make_rival()]() mutable {
          const std::size_t i = first + turn++ % share;
          return rival(requests_[i], std::span{output}.subspan(i * room, room));
        };
      });
      measured.operations *= static_cast<double>(messages_.size);
      return measured;
    };
  }

 private:
  static constexpr std::chrono::duration<double> least_time{0.025};

  struct Records {
    std::vector<typename Op::DeviceRequest> requests;
    std::vector<std::uint8_t> input;
    std::size_t output_bytes = 0;
  };

  [[nodiscard]] Records records() const {
    const std::size_t count = messages_.count;
    Records made;
    made.requests.resize(count);
    made.input.resize(count * (messages_.size + 4 * Messages::key_size));
    const auto room = static_cast<std::uint32_t>(made.input.size());
    detail::BatchPacker packer{{.input_arena = made.input.data()},
                               {static_cast<std::uint32_t>(count), room, room}};
    for (std::size_t i = 0; i < count; ++i) {
      typename Op::Kernel::In record{};  // which starts with the DeviceRequest
      const auto pack = [&] { return Op::pack(requests_[i], record, packer); };
      verify(packer.add_item(pack) == Status::ok, "a request cannot be packed");
      std::memcpy(static_cast<void*>(&made.requests[i]), &record, sizeof made.requests[i]);
    }
    made.input.resize(packer.used().input_bytes);
    made.output_bytes = packer.used().output_bytes;
    return made;
  }

  void verify_outputs(const std::vector<Status>& statuses, const auto& outs,
                      std::span<const std::uint8_t> bytes) const {
    verify_sample(statuses, [&](std::size_t i) {
      typename Op::Response response{};
      return Op::unpack(outs[i], Unpacker{bytes}, requests_[i], response) == Status::ok &&
             subject_.agrees(requests_[i], response);
    });
  }

  Measurement repeated(const auto& compute_all) const {
    Measurement measured;
    while (measured.seconds < least_time.count()) {
      measured.seconds += seconds_of(compute_all);
      measured.operations += messages_.bytes();
    }
    return measured;
  }

  Symmetric<Op> subject_;
  Messages messages_;
  std::vector<typename Op::Request> requests_;
};

// A gibibyte of requests takes a second to make, so the latest set is kept for the next repetition.
struct LatestContest {
  std::string name;
  std::shared_ptr<void> contest;
};
inline LatestContest latest_contest;

template <class Op>
const Contest<Op>& contest_for(const Symmetric<Op>& subject, Messages messages) {
  auto& [name, contest] = latest_contest;
  const std::string wanted = std::string{Op::name} + "/" + std::to_string(messages.size) + "/" +
                             std::to_string(messages.count);
  if (name != wanted) {
    latest_contest = {};
    latest_contest = {wanted, std::make_shared<Contest<Op>>(subject, messages)};
  }
  return *static_cast<const Contest<Op>*>(contest.get());
}

template <class Op>
class SymmetricRows {
 public:
  SymmetricRows(Machine& machine, Symmetric<Op> subject)
      : machine_{&machine}, subject_{std::move(subject)} {}

  // The rows kernel/NAME, bulk/NAME and openssl/NAME, for messages of 16 KiB.
  void standard() const {
    const Messages messages{16384, machine_->has_card ? 65536U : 16U};
    const std::string suffix = std::string{Op::name} + "/" + machine_->backend_name();
    add_rows(messages, {"kernel/" + suffix, "bulk/" + suffix, "openssl/" + std::string{Op::name}});
  }

  // The row pinned/NAME, for the same messages.
  void pinned() const {
#ifdef GBP_WITH_CUDA
    if (!machine_->has_card) return;
    add_row("pinned/" + std::string{Op::name} + "/cuda", {16384, 65536},
            [machine = machine_](const auto& one) { return one.from_pinned(machine->cuda); });
#endif
  }

  // The same as grid/NAME/size:S/count:N/card, /host and /openssl, up to a gibibyte in all.
  void grid() const {
    if (!machine_->has_card) return;
    for (const std::size_t size : {64U, 1024U, 16384U, 1U << 20}) {
      for (const std::size_t count : {16U, 1024U, 65536U}) {
        if (size * count > 1U << 30) continue;
        const std::string row = "grid/" + std::string{Op::name} + "/size:" + std::to_string(size) +
                                "/count:" + std::to_string(count);
        add_rows({size, count}, {row + "/card", row + "/host", row + "/openssl"});
      }
    }
  }

 private:
  using Prepare = std::function<Trial(const Contest<Op>&)>;

  void add_rows(Messages messages, const std::array<std::string, 3>& names) const {
    Machine* const machine = machine_;
#ifdef GBP_WITH_CUDA
    if (machine->has_card) {
      add_row(names[0], messages, [=](const auto& one) { return one.on_card(machine->cuda); });
    }
#endif
    add_row(names[1], messages, [=](const auto& one) { return one.from_host(*machine); });
    add_row(names[2], messages, &Contest<Op>::with_openssl);
  }

  void add_row(const std::string& row, Messages messages, const Prepare& prepare) const {
    const auto repetition = [=, subject = subject_](benchmark::State& state) {
      const Trial trial = prepare(contest_for(subject, messages));
      while (state.KeepRunning()) {
        const Measurement measured = trial();
        state.SetIterationTime(measured.seconds);
        state.SetBytesProcessed(static_cast<std::int64_t>(measured.operations));
      }
    };
    register_row(row, 1, repetition)->UseManualTime();
  }

  Machine* machine_;
  Symmetric<Op> subject_;
};

}  // namespace gbp::bench
