// Lane groups: several GPU threads that work on one item. A stage is written once against
//
//   group.each(f)                   runs f(lane) on every lane, and collects what it returns
//   group.shuffle(values, source)   gives each lane the value of lane source(lane)
//   group.broadcast(values, lane)   one lane's value, for all
//   group.ballot(f)                 a word whose bit `lane` is f(lane)
//   group.sync()                    orders the lanes' memory accesses
//   split<Parts>(group, f)          runs f(smaller_group, part) on each of so many equal parts
//   group.any_in_wave(vote)         true if this item votes so, and perhaps if another does
//
// and runs as a WaveGroup on a GPU and as a LoopGroup on the host. The rules:
//
// - Inside f, index a PerLane with f's own `lane` only, and call nothing of the group.
// - Code outside f is run by every lane, so it computes the same for all and writes no memory.
// - Items and parts that share a wave make the same shuffles, broadcasts and ballots in the same
//   order. Only a stage of 32 lanes or a `whole_wave` may branch on its item around them: that is
//   all of an NVIDIA wave, and AMD's shuffles wait for no other lane. A narrower one branches on
//   any_in_wave, and discards the work that it did for a neighbour's sake.
// - Lane numbers are public: never derive a source lane from a secret.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "gbp/base/config.hpp"

namespace gbp {

// As a stage's `lanes`: all that the device runs in step, which is 32 or 64.
inline constexpr int whole_wave = 0;

// One T for each lane of a group.
template <class Group, class T>
using PerLane = typename Group::template Values<T>;

namespace detail {

// Runs the lanes one after another. A correct stage gives the same result in either direction.
template <int Width>
class LoopGroup {
 public:
  static constexpr int width = Width;

  template <class T>
  struct Values {
    std::array<T, Width> all;
    GBP_HD T& operator[](int lane) { return all[static_cast<unsigned>(lane)]; }
    GBP_HD const T& operator[](int lane) const { return all[static_cast<unsigned>(lane)]; }
  };

  GBP_HD explicit LoopGroup(bool backwards = false) : backwards_{backwards} {}

  template <class F>
  GBP_HD auto each(F f) const {
    using T = decltype(f(0));
    if constexpr (std::is_void_v<T>) {
      for (int turn = 0; turn < Width; ++turn) f(lane_at(turn));
    } else {
      Values<T> values{};
      for (int turn = 0; turn < Width; ++turn) values[lane_at(turn)] = f(lane_at(turn));
      return values;
    }
  }

  // Source lanes wrap around the group, as they do in hardware.
  template <class T, class Source>
  [[nodiscard]] GBP_HD Values<T> shuffle(const Values<T>& values, Source source) const {
    return each([&](int lane) { return broadcast(values, source(lane)); });
  }

  template <class T>
  [[nodiscard]] GBP_HD T broadcast(const Values<T>& values, int lane) const {
    return values[lane & (Width - 1)];
  }

  template <class F>
  [[nodiscard]] GBP_HD std::uint64_t ballot(F f) const {
    std::uint64_t votes = 0;
    each(
        [&](int lane) { votes |= static_cast<std::uint64_t>(static_cast<bool>(f(lane))) << lane; });
    return votes;
  }

  GBP_HD void sync() const {}

  [[nodiscard]] GBP_HD bool any_in_wave(bool vote) const { return vote; }

  template <int Parts, class F>
  GBP_HD void for_each_part(F f) const {
    for (int turn = 0; turn < Parts; ++turn) {
      f(LoopGroup<Width / Parts>{backwards_}, backwards_ ? Parts - 1 - turn : turn);
    }
  }

 private:
  [[nodiscard]] GBP_HD int lane_at(int turn) const { return backwards_ ? Width - 1 - turn : turn; }

  bool backwards_;
};

// Runs the lanes side by side. `Wave` holds the vendor's instructions.
template <int Width, class Wave>
class WaveGroup {
 public:
  static constexpr int width = Width;

  template <class T>
  struct Values {
    T own;
    GBP_HD T& operator[](int /*lane*/) { return own; }
    GBP_HD const T& operator[](int /*lane*/) const { return own; }
  };

  GBP_HD explicit WaveGroup(unsigned thread)
      : lane_{static_cast<int>(thread % Width)}, first_{thread % Wave::width / Width * Width} {}

  template <class F>
  GBP_HD auto each(F f) const {
    using T = decltype(f(0));
    if constexpr (std::is_void_v<T>) {
      f(lane_);
    } else {
      return Values<T>{f(lane_)};
    }
  }

  template <class T, class Source>
  [[nodiscard]] GBP_HD Values<T> shuffle(const Values<T>& values, Source source) const {
    return {broadcast(values, source(lane_))};
  }

  template <class T>
  [[nodiscard]] GBP_HD T broadcast(const Values<T>& values, int lane) const {
    static_assert(sizeof(T) % 4 == 0, "lanes exchange whole 32-bit words");
    if constexpr (Width == 1) {
      return values.own;
    } else {
      auto words = __builtin_bit_cast(std::array<std::uint32_t, sizeof(T) / 4>, values.own);
      GBP_UNROLL
      for (unsigned i = 0; i < sizeof(T) / 4; ++i) words[i] = Wave::shuffle(words[i], lane, Width);
      return __builtin_bit_cast(T, words);
    }
  }

  template <class F>
  [[nodiscard]] GBP_HD std::uint64_t ballot(F f) const {
    if constexpr (Width == 1) {
      return f(0) ? 1 : 0;
    } else {
      return (Wave::ballot(f(lane_)) >> first_) & every_lane;
    }
  }

  GBP_HD void sync() const {
    if constexpr (Width > 1) Wave::sync(every_lane << first_);
  }

  [[nodiscard]] GBP_HD bool any_in_wave(bool vote) const {
    return Width == 1 ? vote : Wave::ballot(vote) != 0;
  }

  template <int Parts, class F>
  GBP_HD void for_each_part(F f) const {
    f(WaveGroup<Width / Parts, Wave>{first_ + static_cast<unsigned>(lane_)},
      lane_ / (Width / Parts));
  }

 private:
  static constexpr std::uint64_t every_lane = ~std::uint64_t{0} >> (64 - Width);

  int lane_;
  unsigned first_;  // where this group starts in its wave
};

// Writes a value that every lane has.
template <class T>
GBP_HD void store(auto group, T& place, const std::type_identity_t<T>& value) {
  group.each([&](int lane) {
    if (lane == 0) place = value;
  });
}

}  // namespace detail

template <int Parts, class Group, class F>
GBP_HD void split(Group group, F f) {
  static_assert(Group::width % Parts == 0);
  group.template for_each_part<Parts>(f);
}

}  // namespace gbp
