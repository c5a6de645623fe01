#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "gbp/detail/card_channel.hpp"
#include "gbp/gpu.hpp"

namespace gbp {

// Several cards as one back end. A batch goes to the card that has the fewest items in flight,
// among those where its worker has an idle channel, and a new channel likewise.
//
// A card that fails a batch, gets one wrong, or misses a dispatcher's deadline drops out while
// another is left. New channels try it again after 2 seconds, or up to 64 if it keeps failing, but
// not before its late batches have ended.
//
//   gbp::Cards<gbp::Cuda> cards{{0, 1}};
template <class Card>
class Cards;

template <detail::Runtime R>
class Cards<Gpu<R>> {
 public:
  static constexpr std::string_view name = R::name;

  // `devices` are the vendor's indexes. Like a Gpu, it touches no driver yet.
  explicit Cards(const std::vector<int>& devices = {}, const R& runtime = {}) {
    for (const int device : devices) add({.device = device}, runtime);
  }
  Cards(const Cards&) = delete;
  Cards& operator=(const Cards&) = delete;
  ~Cards() {
    detail::DeviceTable* const devices = devices_.find();
    for (std::size_t i = 0; devices != nullptr && i < gpus_.size(); ++i) {
      if (devices->is_stuck(i)) devices->leak(i, std::move(gpus_[i]));
    }
  }

  // Adds a card. Call it only before the first request.
  void add(const GpuOptions& options, R runtime = {}) {
    gpus_.push_back(std::make_shared<Gpu<R>>(options, std::move(runtime)));
  }

  // Opens every card, and returns what Gpu::start says of each, in order.
  std::vector<Result<DeviceInfo>> start() {
    std::vector<Result<DeviceInfo>> found;
    found.reserve(gpus_.size());
    for (const auto& gpu : gpus_) found.push_back(gpu->start());
    return found;
  }

  // The vendor's words for a failure on the first card that has had one, or nothing.
  [[nodiscard]] std::string_view last_error() const noexcept {
    const auto failed =
        std::ranges::find_if(gpus_, [](const auto& gpu) { return !gpu->last_error().empty(); });
    return failed == gpus_.end() ? "" : (*failed)->last_error();
  }

  template <Kernel K>
    requires detail::Launches<R, K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    return open_with(&Gpu<R>::template open<K>, detail::RecordSizes::of<K>(), wanted);
  }

 private:
  using Opened = Result<std::unique_ptr<Channel>>;

  Opened open_with(Opened (Gpu<R>::*open_on)(const ChannelOptions&), detail::RecordSizes sizes,
                   const ChannelOptions& wanted) {
    if (gpus_.size() == 1) return (*gpus_.front().*open_on)(wanted);
    detail::DeviceTable& devices = devices_.get(gpus_.size());
    Status why = Status::no_device;
    for (const std::size_t card : devices.candidates()) {
      Opened opened = (*gpus_[card].*open_on)(wanted);
      if (opened)
        return {std::make_unique<detail::CardChannel>(devices, card, std::move(*opened), sizes)};
      why = opened.status();
      // Running out of memory is not a fault: the card goes on with the channels that it has.
      if (why != Status::no_resources && why != Status::no_pinned_memory) devices.blame(card);
    }
    return why;
  }

  std::vector<std::shared_ptr<Gpu<R>>> gpus_;
  // Declared last, so that its retired channels close before their cards.
  detail::PerProcess<detail::DeviceTable> devices_;
};

}  // namespace gbp
