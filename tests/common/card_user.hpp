// A program that has its own stream and its own arrays on a card.
#pragma once

#include <cstddef>
#include <vector>

#include "gbp/detail/runtime.hpp"
#include "gbp/device_span.hpp"
#include "testing.hpp"

namespace gbp::test {

// Requires the card started. Frees its arrays when it ends.
template <detail::Runtime R>
class CardUser {
 public:
  explicit CardUser(R runtime = {}) : runtime_{runtime} {
    CHECK(runtime_.create(stream_, Priority::foreground));
  }
  CardUser(const CardUser&) = delete;
  CardUser& operator=(const CardUser&) = delete;
  ~CardUser() {
    static_cast<void>(runtime_.synchronize(stream_));
    for (void* const block : blocks_) runtime_.release(block);
    runtime_.destroy(stream_);
  }

  [[nodiscard]] void* stream() const noexcept { return stream_.queue; }

  template <class T>
  DeviceSpan<T> put(const std::vector<T>& items) {
    const std::size_t size = items.size() * sizeof(T);
    void*& block = blocks_.emplace_back();
    CHECK((runtime_.allocate(size, block) && runtime_.upload(block, items.data(), size, stream_) &&
           runtime_.synchronize(stream_)));
    return {static_cast<T*>(block), items.size()};
  }

  // Full of what no result looks like.
  template <class T>
  DeviceSpan<T> room_for(std::size_t count) {
    void* const block = put(std::vector(count * sizeof(T), std::byte{0xee})).data();
    return {static_cast<T*>(block), count};
  }

  // Waits for the stream.
  template <class T>
  std::vector<T> get(DeviceSpan<T> span) {
    std::vector<T> items(span.size());
    CHECK((runtime_.download(items.data(), span.data(), span.size() * sizeof(T), stream_) &&
           runtime_.synchronize(stream_)));
    return items;
  }

 private:
  R runtime_;
  detail::Stream stream_;
  std::vector<void*> blocks_;
};

}  // namespace gbp::test
