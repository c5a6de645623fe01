// Runs code for a block of waves on the host, with a thread for each wave. See gbp/base/block.hpp.
#pragma once

#include <array>
#include <barrier>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <thread>
#include <tuple>
#include <vector>

#include "gbp/crypto/bn/rns_power.hpp"
#include "gbp/crypto/bn/rns_warpgroup_power.hpp"

namespace gbp::test {

class HostBlock {
 public:
  // Calls body(block) for each wave. Every other wave runs its lanes backwards.
  static void run(int waves, auto body) {
    std::deque<std::barrier<>> barriers;
    while (barriers.size() <= for_sync) barriers.emplace_back(waves);
    std::deque<std::jthread> threads;
    for (int index = 0; index < waves; ++index)
      threads.emplace_back(body, HostBlock{barriers, index});
  }

  [[nodiscard]] auto wave() const {
    return detail::LoopGroup<detail::block_wave_width>{index_ % 2 != 0};
  }
  [[nodiscard]] int index() const { return index_; }
  void sync() const { arrive_and_wait(for_sync); }
  // A barrier divides its thread's id. These are not inlined, so that the search for divisions can
  // tell that from one in a kernel.
  [[gnu::noinline]] void arrive(unsigned barrier) const {
    std::ignore = (*barriers_)[barrier].arrive();
  }
  [[gnu::noinline]] void arrive_and_wait(unsigned barrier) const {
    (*barriers_)[barrier].arrive_and_wait();
  }

 private:
  static constexpr unsigned for_sync = 4;

  HostBlock(std::deque<std::barrier<>>& barriers, int index)
      : barriers_{&barriers}, index_{index} {}

  std::deque<std::barrier<>>* barriers_;
  int index_;
};

template <class Method>
using TwoTasks = std::array<detail::RnsTask<Method::bits>, 2>;

// Does the tasks of one block.
template <class Power, class Method = typename Power::Method>
void raise_on_host(std::span<TwoTasks<typename Power::Method>> items) {
  const auto bases = std::make_unique<typename Power::Bases>();
  bases->build();
  const auto shared = std::make_unique<typename Power::Shared>();
  std::vector<detail::RnsTable<Method>> tables(items.size());
  HostBlock::run(Power::waves, [&](HostBlock block) {
    Power::raise(block, *shared, *bases, static_cast<std::uint32_t>(items.size()),
                 [&](std::uint32_t i) { return detail::RnsItem<Method>{items[i], tables[i]}; });
  });
}

}  // namespace gbp::test
