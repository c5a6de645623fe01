#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "gbp/base/ct.hpp"
#include "gbp/channel.hpp"
#include "gbp/detail/prefetch.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail {

// A channel whose staging is seen as a kernel's records, and wiped after each batch.
template <class K>
class TypedChannel {
 public:
  TypedChannel(std::unique_ptr<Channel> channel, Extent capacity) noexcept
      : channel_{std::move(channel)}, staging_{channel_->staging()}, capacity_{capacity} {}

  [[nodiscard]] typename K::In& in(std::size_t i) const noexcept {
    return static_cast<typename K::In*>(staging_.in)[i];
  }
  [[nodiscard]] std::span<typename K::Out> outs() const noexcept {
    return {static_cast<typename K::Out*>(staging_.out), launched_.items};
  }
  // An item that the kernel never reached is the device's failure.
  [[nodiscard]] Status status(std::size_t i) const noexcept {
    return staging_.status[i] == Status::pending ? Status::device_error : staging_.status[i];
  }

  [[nodiscard]] Packer packer() const noexcept { return {staging_, capacity_}; }
  [[nodiscard]] Unpacker unpacker() const noexcept {
    return Unpacker{{staging_.output_arena, launched_.output_bytes}};
  }

  // Adds the item that pack(record) fills in. See Packer::add_item.
  template <class Pack>
  Status add_item(Packer& packer, Pack pack) const noexcept {
    const std::size_t position = packer.used().items;
    if (const std::size_t soon = position + prefetch_distance; soon < capacity_.items) {
      prefetch_for_writing(in(soon));
    }
    const Status added = packer.add_item([&] { return pack(in(position)); });
    if (added != Status::ok && position < capacity_.items) ct::wipe(in(position));
    return added;
  }

  // A batch of no items is finished at once.
  void launch(Extent extent, Shape shape) noexcept {
    launched_ = extent;
    if (extent.items != 0) channel_->launch(extent, shape);
  }
  [[nodiscard]] Status poll() noexcept {
    return launched_.items == 0 ? Status::ok : channel_->poll();
  }

  void wipe() noexcept {
    ct::wipe(staging_.in, launched_.items * sizeof(typename K::In));
    ct::wipe(staging_.out, launched_.items * sizeof(typename K::Out));
    ct::wipe(staging_.status, launched_.items * sizeof(Status));
    ct::wipe(staging_.input_arena, launched_.input_bytes);
    ct::wipe(staging_.output_arena, launched_.output_bytes);
    launched_ = {};
  }

 private:
  std::unique_ptr<Channel> channel_;
  Staging staging_;
  Extent capacity_;
  Extent launched_;
};

}  // namespace gbp::detail
