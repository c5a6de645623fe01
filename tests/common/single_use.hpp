// No ECDSA nonce and no generated key comes twice. Two signatures from one nonce reveal the key.
#pragma once

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstring>
#include <new>
#include <set>
#include <thread>

#include "fake_runtime.hpp"
#include "gbp/dispatcher.hpp"
#include "gbp/ops/detail/builtin.hpp"
#include "testing.hpp"

namespace gbp::test {

// The first 32 bytes of each response, which are r or a private key, from this process and its
// children.
class Ledger {
 public:
  Ledger()
      : page_{new(::mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                         -1, 0)) Page} {}
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger() { ::munmap(page_, sizeof(Page)); }

  void add(const auto& response) {
    std::memcpy(page_->entries.at(page_->count++).data(), &response, sizeof(Entry));
  }

  // Zero if one came twice, or is blank.
  [[nodiscard]] std::size_t all_distinct() const {
    std::set<Entry> distinct(page_->entries.begin(), page_->entries.begin() + page_->count.load());
    distinct.erase(Entry{});
    return distinct.size() == page_->count ? distinct.size() : 0;
  }

 private:
  using Entry = std::array<std::uint8_t, 32>;
  struct Page {
    std::atomic<std::uint32_t> count{0};
    std::array<Entry, 1024> entries{};
  };
  Page* page_;
};

// One request is made again and again.
template <class Op, class B>
struct Source {
  static constexpr std::uint32_t stock = 16;
  Dispatcher<Op, B> dispatcher;
  typename Op::Request request{};
  Ledger ledger;

  explicit Source(B& backend) : dispatcher{backend, {.max_batch = 8, .stock = stock}} {
    if constexpr (requires { request.key; }) request.key = *p256::SigningKey::prepare({{1}});
  }

  // Returns how many of the calls succeeded.
  int take(int count) {
    int served = 0;
    for (int i = 0; i < count; ++i) {
      const auto response = dispatcher.call(request);
      if (!response) continue;
      ledger.add(*response);
      ++served;
    }
    return served;
  }

  // Takes one, and leaves stock behind for a child to inherit.
  bool warm_up() {
    if (take(1) != 1) return false;
    if constexpr (Op::dependency == Dependency::full) {
      return true;
    } else {
      return eventually([&] { return dispatcher.stock_level() > stock / 2; });
    }
  }

  void check_threads() {
    {
      const auto take_some = [&] { take(40); };
      const std::array threads{std::jthread{take_some}, std::jthread{take_some},
                               std::jthread{take_some}};
    }
    CHECK(ledger.all_distinct() == 120);
  }

  // A card that does nothing leaves in staging whatever was there before.
  void check_failed_batches(FakeCard& card) {
    int served = 0;
    for (const auto fault : {FakeCard::Fault::batch_fails, FakeCard::Fault::does_nothing}) {
      REQUIRE(eventually([&] { return warm_up(); }));
      card.set_fault(fault);
      const int from_stock = take(40);
      CHECK(from_stock < 40);
      card.set_fault(FakeCard::Fault::none);
      REQUIRE(eventually([&] { return take(1) == 1; }));
      served += 2 + from_stock + take(20);
    }
    CHECK(ledger.all_distinct() == served);
  }

  void check_forks() {
    const auto take_some = [&] { return take(20) == 20; };
    REQUIRE(warm_up());
    CHECK(in_child(take_some) == 0);
    CHECK(in_child(take_some, &::_Fork) == 0);
    CHECK(in_child([&] { return in_child(take_some) == 0 && take_some(); }) == 0);
    CHECK(in_child([&] { return warm_up() && in_child(take_some) == 0 && take_some(); }) == 0);
    CHECK(take_some());
    CHECK(ledger.all_distinct() == 2 + 7 * 20);
  }
};

#define SINGLE_USE                                                                      \
  p256::SignPrecomputedUnsafeIfCloned, p256::SignOnline, p256::Keygen, ed25519::Keygen, \
      x25519::Keygen

}  // namespace gbp::test
