#pragma once

#include <sys/random.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "gbp/base/ct.hpp"
#include "gbp/base/record.hpp"
#include "gbp/channel.hpp"
#include "gbp/detail/batch/streaming.hpp"

namespace gbp {

namespace detail {

// Remembers which objects, such as keys, a batch's input arena already holds a copy of, by their
// addresses. It is a small hash table on the worker's stack, as a standard map would allocate for
// each.
class SharedInputs {
 public:
  // The slice for this address, which is empty until the caller sets it. Null if the table is too
  // full.
  Slice* place_of(std::uintptr_t address, std::size_t most_probes = 64) noexcept {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::size_t home = address * golden_ratio >> 56;
    for (std::size_t probe = 0; probe < most_probes; ++probe) {
      Entry& entry = entries_[(home + probe) % entries_.size()];
      if (entry.address == 0) entry.address = address;
      if (entry.address == address) return &entry.copy;
    }
    return nullptr;
  }

 private:
  struct Entry {
    std::uintptr_t address;
    Slice copy;
  };
  std::array<Entry, 256> entries_{};
};

class BatchPacker;
struct PackerAccess;

}  // namespace detail

// What an operation's `pack` may put in a batch besides its record: bytes and randomness.
//
// The operation need not handle any failure of these calls. If one could not be served, the
// dispatcher discards the record, and either packs the request again in the next batch or fails it.
class Packer {
 public:
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;

  // Copies the bytes into the input arena.
  Slice input(std::span<const std::uint8_t> bytes) noexcept {
    const Slice slice = claim(used_.input_bytes, capacity_.input_bytes, bytes.size());
    if (streams_ && slice.size >= detail::shortest_streamed) {
      detail::stream_bytes({input_ + slice.offset, slice.size}, bytes.data());
    } else {
      std::copy_n(bytes.data(), slice.size, input_ + slice.offset);
    }
    return slice;
  }

  // The same for an object that the request keeps alive and others share, such as a prepared key.
  // The batch carries it once, unless it has hundreds of such objects already. Requires an object.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  Slice shared_input(const std::shared_ptr<const T>& object) noexcept {
    const std::span bytes{reinterpret_cast<const std::uint8_t*>(object.get()), sizeof(T)};
    if (!shared_) shared_.emplace();
    Slice* const copy = shared_->place_of(reinterpret_cast<std::uintptr_t>(object.get()));
    if (copy == nullptr) return input(bytes);
    if (copy->size != bytes.size()) *copy = input(bytes);
    return *copy;
  }
  template <class T>
  Slice shared_input(std::shared_ptr<const T>&&) =
      delete;  // once freed, its address could be taken for another object

  // Reserves bytes of the output arena, which start as zeros.
  Slice output(std::size_t size) noexcept {
    return claim(used_.output_bytes, capacity_.output_bytes, size);
  }

  // Randomness that no other item gets. The first draw of a batch asks the operating system for a
  // seed.
  void draw(Draw& into) noexcept {
    if (next_draw_.index == 0 && !fill_with_random(next_draw_.seed)) {
      failure_ = Status::no_resources;
      return;
    }
    into.seed = next_draw_.seed;
    into.index = next_draw_.index++;
  }

 private:
  friend class detail::BatchPacker;
  friend struct detail::PackerAccess;

  Packer(std::uint8_t* input, Extent capacity) noexcept : input_{input}, capacity_{capacity} {}
  ~Packer() { detail::ct::wipe(next_draw_); }

  Slice claim(std::uint32_t& used, std::uint32_t capacity, std::size_t size) noexcept {
    if (size > capacity - used) {
      failure_ = Status::too_large;
      return {};
    }
    const Slice slice{used, static_cast<std::uint32_t>(size)};
    used += slice.size;
    used += std::min((0U - used) % Slice::alignment, capacity - used);
    return slice;
  }

  static bool fill_with_random(Seed& seed) noexcept {
    for (;;) {  // up to 256 bytes come whole, or not at all
      if (::getrandom(seed.data(), seed.size(), 0) >= 0) return true;
      if (errno != EINTR) return false;
    }
  }

  std::uint8_t* input_;
  Extent capacity_;
  Extent used_;
  std::optional<detail::SharedInputs> shared_;
  Draw next_draw_{};
  Status failure_ = Status::ok;
  bool streams_ = false;
};

namespace detail {

struct PackerAccess {
  // How many places back the batch has its first item with this fingerprint, or zero. It is only a
  // guess, as fingerprints may collide, and that item may have been taken back.
  static std::uint32_t distance_to_first_with(Packer& packer, std::uintptr_t fingerprint) noexcept {
    if (!packer.shared_) packer.shared_.emplace();
    // No object in use has an address with its top bit set.
    Slice* const first = packer.shared_->place_of(fingerprint | ~(UINTPTR_MAX >> 1), 4);
    if (first == nullptr) return 0;
    if (first->size == 0) *first = {packer.used_.items, 1};
    return packer.used_.items - first->offset;
  }
};

// A Packer as the dispatcher sees it.
class BatchPacker : public Packer {
 public:
  BatchPacker(const Staging& staging, Extent capacity) noexcept
      : Packer{staging.input_arena, capacity} {}

  // Adds the item that `pack()` writes, and returns `ok`. Otherwise takes back what it wrote to the
  // arenas, and returns why. `too_large` means that the item did not fit in what is left of the
  // batch.
  template <class Pack>
  Status add_item(Pack pack) {
    if (used_.items == capacity_.items) return Status::too_large;
    const Extent before = used_;
    failure_ = Status::ok;
    const Status packed = pack();
    if (failure_ == Status::ok && packed == Status::ok) {
      ++used_.items;
      return Status::ok;
    }
    detail::ct::wipe(input_ + before.input_bytes, used_.input_bytes - before.input_bytes);
    if (used_.input_bytes != before.input_bytes) shared_.reset();
    used_ = before;
    return failure_ == Status::ok ? packed : failure_;
  }

  // Has long inputs bypass the cache from now on. The caller must call end_streaming() afterwards.
  void stream_inputs() noexcept { streams_ = true; }

  [[nodiscard]] Extent used() const noexcept { return used_; }
};

}  // namespace detail

// The batch's output arena, as an operation's `unpack` sees it.
class Unpacker {
 public:
  explicit Unpacker(std::span<const std::uint8_t> arena) noexcept : arena_{arena} {}

  // Empty if the slice is not inside the arena.
  [[nodiscard]] std::span<const std::uint8_t> output(Slice slice) const noexcept {
    if (!detail::lies_within(slice, arena_.size())) return {};
    return arena_.subspan(slice.offset, slice.size);
  }

 private:
  std::span<const std::uint8_t> arena_;
};

}  // namespace gbp
