#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <numeric>
#include <set>
#include <thread>
#include <type_traits>
#include <vector>

#include "gbp/buffer.hpp"
#include "gbp/keystore.hpp"
#include "gbp/packer.hpp"
#include "gbp/pool.hpp"
#include "gbp/result.hpp"
#include "gbp/spsc_ring.hpp"
#include "testing.hpp"

namespace gbp::test {
namespace {

using Secret = std::array<std::uint64_t, 2>;

TEST_CASE("a pool grows in chunks up to its cap, and keeps addresses") {
  Pool<int> pool{300};
  CHECK(pool.size() == 0);
  std::vector<Pool<int>::Id> ids{pool.acquire().value()};
  const int* first = pool.find(ids[0]);
  CHECK(pool.size() == Pool<int>::chunk_size);

  std::set<const int*> addresses{first};
  while (const auto id = pool.acquire()) {
    ids.push_back(*id);
    addresses.insert(pool.find(*id));
  }
  CHECK(ids.size() == 300);
  CHECK(addresses.size() == 300);
  CHECK(pool.find(ids[0]) == first);

  CHECK(pool.release(ids[123]));
  CHECK(pool.acquire().value().index == ids[123].index);
  CHECK_FALSE(pool.acquire());
}

TEST_CASE("a pool constructs, aligns and destroys its objects") {
  struct alignas(2048) Page {
    int seven = 7;
    std::shared_ptr<int> held;
  };
  const auto shared = std::make_shared<int>();
  {
    Pool<Page> pool{300};
    while (const auto id = pool.acquire()) {
      Page* const page = pool.find(*id);
      CHECK(reinterpret_cast<std::uintptr_t>(page) % alignof(Page) == 0);
      CHECK(page->seven == 7);
      page->held = shared;
    }
    CHECK(shared.use_count() == 301);
  }
  CHECK(shared.use_count() == 1);
}

TEST_CASE("a pool refuses stale and invented ids") {
  Pool<int> pool{1};
  const auto old = pool.acquire().value();
  CHECK(pool.release(old));
  CHECK_FALSE(pool.release(old));
  const auto fresh = pool.acquire().value();
  CHECK(pool.find(old) == nullptr);
  CHECK_FALSE(pool.release(old));
  CHECK(pool.find(fresh) != nullptr);
  CHECK(pool.find({}) == nullptr);
  CHECK(pool.find({7, 1}) == nullptr);
  CHECK_FALSE(Pool<int>{0}.acquire());
}

TEST_CASE("objects circulate between a pool's owner and another thread through a ring") {
  constexpr int rounds = 20000;
  Pool<int> pool{40};
  SpscRing<Pool<int>::Id> ring{16};
  int in_order = 0;
  std::thread consumer{[&] {
    for (int expected = 0; expected < rounds; std::this_thread::yield()) {
      for (Pool<int>::Id id; ring.pop(id); pool.release(id)) {
        in_order += *pool.find(id) == expected++ ? 1 : 0;
      }
    }
  }};
  for (int value = 0; value < rounds; ++value) {
    const auto id = pool.acquire().value();  // the ring holds fewer than the pool
    *pool.find(id) = value;
    while (!ring.push(id)) std::this_thread::yield();
  }
  consumer.join();
  CHECK(in_order == rounds);
}

TEST_CASE("a ring's bulk calls take what fits, also around its end") {
  SpscRing<int> ring{5};
  const std::array in{1, 2, 3, 4, 5, 6, 7};
  std::array<int, 7> out{};
  CHECK(ring.push_some(in) == 5);
  CHECK_FALSE(ring.push(8));
  CHECK(ring.pop_some(std::span{out}.first(3)) == 3);
  CHECK(ring.push_some(std::span{in}.subspan(5)) == 2);
  CHECK(ring.pop_some(std::span{out}.subspan(3)) == 4);
  CHECK(out == in);
  CHECK(ring.pop_some(out) == 0);
}

TEST_CASE("a Once leaves no copy behind") {
  static_assert(!std::is_copy_constructible_v<Once<Secret>>);
  Secret source{1, 2};
  Once first{source};
  CHECK(source == Secret{});
  const Once second{std::move(first)};
  CHECK(*second == Secret{1, 2});
  CHECK_FALSE(first);  // NOLINT(bugprone-use-after-move)
  CHECK(*first == Secret{});
}

TEST_CASE("a failed Result gives no value") {
  const Result<Secret> failed = Status::device_error;
  CHECK_FALSE(failed);
  CHECK_THROWS_WITH_AS(*failed, "gbp: the device failed", Error);
}

TEST_CASE("a Result cannot be `ok` without a value") {
  const Result<Seed> none = Status::ok;
  CHECK(none.status() == Status::wrong_result);
  CHECK_THROWS_AS(static_cast<void>(*none), Error);
}

TEST_CASE("byte strings differ if any bit does") {
  const Bytes<37, struct Odd> zeros{};
  CHECK(zeros == decltype(zeros){});
  for (std::size_t bit = 0; bit < 8 * zeros.size(); ++bit) {
    auto other = zeros;
    other[bit / 8] = static_cast<std::uint8_t>(1U << bit % 8);
    CHECK(other != zeros);
  }
}

TEST_CASE("a keystore stores what fits, wipes its input, and gives zeros back too") {
  Keystore<Secret> store{3};
  std::vector<Secret> entries{{1, 0}, {0, 0}, {0, 3}, {4, 4}};
  CHECK(store.put(entries) == 3);
  CHECK(entries == std::vector<Secret>(4));
  CHECK(*store.take() == Secret{1, 0});
  const auto zeros = store.take();
  CHECK((zeros && *zeros == Secret{}));
  CHECK(*store.take() == Secret{0, 3});
  CHECK_FALSE(store.take());
  CHECK(store.size() == 0);

  entries = {{5, 5}};
  CHECK(Keystore<Secret>{0}.put(entries) == 0);
}

TEST_CASE("racing threads take each entry of a keystore exactly once") {
  constexpr std::uint64_t total = 30000;
  Keystore<Secret> store{64};
  std::atomic<std::uint64_t> taken{0};
  std::array<std::vector<std::uint64_t>, 3> seen;
  {
    std::vector<std::jthread> takers;
    takers.reserve(seen.size());
    for (auto& mine : seen) {
      takers.emplace_back([&] {
        for (; taken < total; std::this_thread::yield()) {
          for (; const auto secret = store.take(); ++taken) mine.push_back((*secret)[0]);
        }
      });
    }
    for (std::uint64_t next = 1; next <= total;) {
      std::array<Secret, 1> entry{Secret{next, next}};
      if (store.put(entry) == 1) {
        ++next;
      } else {
        std::this_thread::yield();
      }
    }
  }
  std::vector<std::uint64_t> all;
  for (const auto& mine : seen) all.insert(all.end(), mine.begin(), mine.end());
  std::ranges::sort(all);
  std::vector<std::uint64_t> expected(total);
  std::iota(expected.begin(), expected.end(), 1);
  CHECK(all == expected);
}

TEST_CASE("a buffer holds bytes of any length through copies and moves") {
  const std::array sizes{std::size_t{0}, Buffer::inline_size, Buffer::inline_size + 1,
                         std::size_t{1000}};
  for (const std::size_t before : sizes) {
    for (const std::size_t size : sizes) {
      const std::vector<std::uint8_t> bytes(size, 7);
      const Buffer source = bytes;
      Buffer copied = std::vector<std::uint8_t>(before, 9);
      Buffer moved = copied;
      copied = source;
      Buffer donor = source;
      moved = std::move(donor);
      // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move): it must not get the old bytes
      CHECK(std::ranges::count(donor.bytes(), 9) == 0);
      CHECK(std::ranges::equal(copied.bytes(), bytes));
      CHECK(std::ranges::equal(moved.bytes(), bytes));
      detail::ct::wipe(moved);
      CHECK(moved.bytes().empty());
    }
  }
}

TEST_CASE("a batch carries shared bytes once, and right, however many there are") {
  std::vector<std::shared_ptr<const std::uint64_t>> keys;
  while (keys.size() < 400) keys.push_back(std::make_shared<std::uint64_t>(keys.size() + 1));
  std::vector<std::uint64_t> arena(2000);
  detail::BatchPacker packer{{.input_arena = reinterpret_cast<std::uint8_t*>(arena.data())},
                             {2000, 16000}};
  const auto add = [&](std::size_t i, Status verdict = Status::ok) {
    Slice slice{};
    const Status added = packer.add_item([&] {
      slice = packer.shared_input(keys[i]);
      return verdict;
    });
    REQUIRE(added == verdict);
    if (added == Status::ok) REQUIRE(arena.at(slice.offset / 8) == *keys[i]);
  };

  add(7, Status::invalid_input);  // its copy is taken back, and so must be forgotten
  for (std::size_t i = 0; i < 300; ++i) add(i % 100);
  CHECK(packer.used().input_bytes == 100 * Slice::alignment);
  for (std::size_t i = 0; i < 800; ++i) add(i % 400);
}

}  // namespace
}  // namespace gbp::test
