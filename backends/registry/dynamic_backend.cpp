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

// Adds some bytes to a total for as long as it lives.
class Reservation {
 public:
  Reservation(std::atomic<std::size_t>& total, std::size_t bytes) noexcept
      : total_with_this{total += bytes}, total_{total}, bytes_{bytes} {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { total_ -= bytes_; }

  const std::size_t total_with_this;

 private:
  std::atomic<std::size_t>& total_;
  const std::size_t bytes_;
};

// A channel that holds a reservation.
struct CountedChannel final : Channel {
  [[nodiscard]] Staging staging() const noexcept override { return inner->staging(); }
  void launch(Extent extent, Shape shape) noexcept override { inner->launch(extent, shape); }
  [[nodiscard]] Status poll() noexcept override { return inner->poll(); }
  [[nodiscard]] bool is_slow_to_close() const noexcept override {
    return inner->is_slow_to_close();
  }
  [[nodiscard]] bool is_tested() const noexcept override { return inner->is_tested(); }
  [[nodiscard]] std::uint64_t load() const noexcept override { return inner->load(); }
  [[nodiscard]] std::uint64_t progress() const noexcept override { return inner->progress(); }
  void blame() noexcept override { inner->blame(); }
  [[nodiscard]] bool is_usable() const noexcept override { return inner->is_usable(); }

  std::shared_ptr<void> reservation;
  std::unique_ptr<Channel> inner;
};

}  // namespace

OpenedChannel DynamicBackend::open(KernelId kernel, const ChannelOptions& options) {
  Usage& usage = usage_.get();
  auto pinned = std::make_shared<Reservation>(
      usage.pinned_bytes, kind_ == BackendKind::card ? staging_bytes(kernel, options.capacity) : 0);
  if (pinned->total_with_this > pinned_limit_) {
    usage.has_reached_limit = usage.has_answered = true;
    return Status::no_pinned_memory;
  }
  OpenedChannel opened = open_channel(kernel, options);
  if (opened.status() == Status::pending) return opened;
  const bool is_first_success = opened && !has_started();
  if (is_first_success) name_.get(name());
  if (!usage.has_answered.exchange(true) || is_first_success) on_first_open_();
  if (!opened) return opened;
  auto counted = std::make_unique<CountedChannel>();
  counted->reservation = std::move(pinned);
  counted->inner = std::move(*opened);
  return {std::move(counted)};
}

bool DynamicBackend::has_answered() const noexcept {
  const Usage* usage = usage_.find();
  return kind_ == BackendKind::none || (usage != nullptr && usage->has_answered);
}

bool DynamicBackend::has_reached_pinned_limit() const noexcept {
  const Usage* usage = usage_.find();
  return usage != nullptr && usage->has_reached_limit;
}

}  // namespace gbp::registry
