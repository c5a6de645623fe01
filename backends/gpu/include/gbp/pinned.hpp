// Whole spans that go from the caller's memory to a card and back, with no copy on the host. See
// docs/device-data.md.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <type_traits>

#include "gbp/detail/pinned_call.hpp"
#include "gbp/gpu.hpp"

namespace gbp {

// An array in host memory that is pinned: locked in place, so that the card can read and write it
// by itself. It also takes as many bytes of the card's memory. Its back end must outlive it, and
// one call at a time may use it. In a forked child, a call with it is `forked`.
template <class T, class Backend>
class Pinned;

template <class T, detail::Runtime R>
class Pinned<T, Gpu<R>> {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>);

 public:
  // Has no elements. It suits an array that a call does not need, such as one of Nothing.
  Pinned() = default;

  // New memory, of zeros. It is left out of core dumps, and is wiped when it is freed.
  static Result<Pinned> allocate(Gpu<R>& gpu, std::size_t count) noexcept {
    if (count > PTRDIFF_MAX / sizeof(T)) return Status::too_large;
    return make(gpu, nullptr, count);
  }

  // Pins the caller's memory until this object ends. It must not be pinned already.
  static Result<Pinned> borrow(Gpu<R>& gpu, std::span<T> memory) noexcept {
    return make(gpu, reinterpret_cast<std::byte*>(memory.data()), memory.size());
  }

  [[nodiscard]] std::span<T> span() const noexcept {
    if (!block_) return {};
    return {reinterpret_cast<T*>(block_->host()), block_->size / sizeof(T)};
  }

 private:
  friend struct detail::PinnedAccess;
  using Block = detail::PinnedBlock<R>;

  struct DeleteUnlessInherited {
    void operator()(Block* block) const noexcept {
      if (block->process.is_current()) delete block;
    }
  };

  static Result<Pinned> make(Gpu<R>& gpu, std::byte* borrowed, std::size_t count) noexcept try {
    const detail::StandardDescriptorsFilled filled;
    Pinned made;
    made.block_.reset(new Block{detail::PinnedAccess::device(gpu), borrowed, count * sizeof(T)});
    Status why = Status::ok;
    if (!made.block_->open(why)) return why;
    return made;
  } catch (const std::bad_alloc&) {
    return Status::no_resources;
  }

  std::unique_ptr<Block, DeleteUnlessInherited> block_;
};

// The arrays of one call, in the forms that Dispatcher::run takes for data on the card.
template <class Op, class Backend>
struct PinnedArrays {
  const Pinned<typename detail::DeviceForm<Op>::Request, Backend>& requests;
  Pinned<typename detail::DeviceForm<Op>::Response, Backend>& responses;
  Pinned<Status, Backend>& statuses;
  // What the requests' slices point into. These may be null, or the same array.
  const Pinned<std::uint8_t, Backend>* input = nullptr;
  Pinned<std::uint8_t, Backend>* output = nullptr;
};

// Runs the requests, and waits for all. The card uploads, computes and downloads different parts of
// the arrays at once. Gives why the call failed as a whole, or else the first status that is not
// `ok`. `key` is for an operation that has a DeviceKey.
template <template <class, class> class Dispatcher, class Op, detail::Runtime R, class... Key>
Status run_pinned(Dispatcher<Op, Gpu<R>>& dispatcher,
                  const std::type_identity_t<PinnedArrays<Op, Gpu<R>>>& arrays, const Key&... key) {
  const std::span<Status> statuses = arrays.statuses.span();
  const auto fits = [&]<class T>(const Pinned<T, Gpu<R>>& array) {
    return array.span().size() == statuses.size() ||
           (std::is_empty_v<T> && detail::PinnedAccess::block(&array) == nullptr);
  };
  const bool are_equal = fits(arrays.requests) && fits(arrays.responses);
  if (are_equal && statuses.empty()) return Status::ok;
  const Status ran =
      are_equal ? detail::PinnedCall<Op, R>{arrays}.run(dispatcher, key...) : Status::invalid_input;
  if (ran != Status::ok) {
    std::ranges::fill(statuses, ran);
    for (auto& response : arrays.responses.span()) detail::ct::wipe(response);
    return ran;
  }
  const auto failed = std::ranges::find_if(statuses, [](Status s) { return s != Status::ok; });
  return failed == statuses.end() ? Status::ok : *failed;
}

}  // namespace gbp
