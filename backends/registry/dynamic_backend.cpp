#include "registry/dynamic_backend.hpp"

#include <array>
#include <utility>

namespace gbp::registry {
namespace {

// The staging that one item of each kernel takes.
template <class... Op>
struct ItemBytes {
  static constexpr std::array<std::size_t, sizeof...(Op)> by_id{
      (sizeof(detail::InOf<Op>) + sizeof(detail::OutOf<Op>) + sizeof(Status))...};
};

std::size_t staging_bytes(KernelId kernel, Extent capacity) {
  return capacity.items * detail::ShippedOperations::Apply<ItemBytes>::by_id.at(kernel) +
         capacity.input_bytes + capacity.output_bytes;
}

}  // namespace

OpenedChannel DynamicBackend::open(KernelId kernel, const ChannelOptions& options) {
  Usage& usage = usage_.get();
  const std::size_t bytes =
      kind_ == BackendKind::card ? staging_bytes(kernel, options.capacity) : 0;
  const std::size_t total = usage.pinned_bytes += bytes;
  // Gives the bytes back when the channel closes, or at once if it does not open.
  std::shared_ptr<void> pinned{&usage, [bytes](Usage* of) { of->pinned_bytes -= bytes; }};
  if (total > pinned_limit_) {
    usage.has_reached_limit = usage.has_answered = true;
    return Status::no_pinned_memory;
  }
  OpenedChannel opened = open_channel(kernel, options);
  if (opened.status() == Status::pending) return opened;
  const bool is_first_success = opened && !has_started();
  if (is_first_success) name_.get(name());
  if (!usage.has_answered.exchange(true) || is_first_success) on_first_open_();
  if (opened) (*opened)->gbp_attach(std::move(pinned));
  return opened;
}

bool DynamicBackend::has_reached_pinned_limit() const noexcept {
  const Usage* usage = usage_.find();
  return usage != nullptr && usage->has_reached_limit;
}

}  // namespace gbp::registry
