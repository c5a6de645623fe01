#include "devices/backend.hpp"

#include <cstdint>
#include <utility>

namespace gbp::provider {
namespace {

// A channel whose staging counts towards a total for as long as it lives.
class CountedChannel final : public Channel {
 public:
  CountedChannel(std::atomic<std::size_t>& total, std::size_t bytes) noexcept
      : total_with_this{total += bytes}, total_{total}, bytes_{bytes} {}
  CountedChannel(const CountedChannel&) = delete;
  CountedChannel& operator=(const CountedChannel&) = delete;
  ~CountedChannel() override {
    inner.reset();
    total_ -= bytes_;
  }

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

  const std::size_t total_with_this;
  std::unique_ptr<Channel> inner;

 private:
  std::atomic<std::size_t>& total_;
  std::size_t bytes_;
};

}  // namespace

Opened ChosenBackend::open(std::size_t operation, const ChannelOptions& options,
                           std::size_t staging_bytes) {
  if (!device_) return Status::no_device;
  Usage& usage = usage_.get();
  auto counted = std::make_unique<CountedChannel>(usage.pinned_bytes,
                                                  kind_ == DeviceKind::card ? staging_bytes : 0);
  if (counted->total_with_this > most_pinned_) {
    usage.capped = usage.answered = true;
    return Status::no_pinned_memory;
  }
  Opened opened = device_->open(operation, options);
  if (opened.status() == Status::pending) return opened;
  const bool first_success = opened && !has_started();
  if (first_success) name_.get(device_->name());
  if (!usage.answered.exchange(true) || first_success) opened_();
  if (!opened) return opened;
  counted->inner = std::move(*opened);
  return {std::move(counted)};
}

std::string ChosenBackend::explain(Status failure) const {
  if (!device_) {
    return choice_ == BackendChoice::automatic
               ? "this build has no GPU back end"
               : "this build has no " + std::string{name_of(choice_)} + " back end";
  }
  std::string text{describe(failure)};
  const Usage* usage = usage_.find();
  if (failure == Status::no_pinned_memory && usage != nullptr && usage->capped) {
    return text + " (the setting pinned_memory allows no more)";
  }
  // For the others, the vendor's words would be about some earlier failure.
  const bool from_driver = failure == Status::no_device || failure == Status::forked ||
                           failure == Status::no_pinned_memory || failure == Status::no_resources ||
                           failure == Status::device_error || is_daemon();
  const std::string_view detail = from_driver ? device_->last_error() : "";
  return detail.empty() ? text : text.append(" (").append(detail).append(")");
}

}  // namespace gbp::provider
