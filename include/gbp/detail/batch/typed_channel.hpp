#pragma once

#include <memory>
#include <span>
#include <utility>

#include "gbp/detail/batch/staged_channel.hpp"

namespace gbp::detail {

// For running one kernel's batches by hand, without a dispatcher.
template <class K>
class TypedChannel : private StagedChannel {
 public:
  TypedChannel(std::unique_ptr<Channel> channel, Extent capacity) noexcept
      : StagedChannel{std::move(channel), RecordSizes::of<K>(), capacity} {}

  using StagedChannel::launch;
  using StagedChannel::packer;
  using StagedChannel::poll;
  using StagedChannel::status;
  using StagedChannel::unpacker;
  using StagedChannel::wipe;

  template <class Pack>
  Status add_item(BatchPacker& packer, Pack pack) const noexcept {
    return StagedChannel::add_item<typename K::In>(packer, pack);
  }
  [[nodiscard]] std::span<typename K::Out> outs() const noexcept {
    return StagedChannel::outs<typename K::Out>();
  }
};

}  // namespace gbp::detail
