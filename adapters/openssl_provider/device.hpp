// A back end without its type, so that the dispatchers are compiled once whichever is chosen.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gbp/gpu.hpp"
#include "gbp/ops/builtin.hpp"
#include "settings.hpp"

namespace gbp::provider {

using Operations = detail::BuiltinOperations;
using Opened = Result<std::unique_ptr<Channel>>;

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // For the kernel of one of Operations.
  virtual Opened open(std::size_t operation, const ChannelOptions& options) = 0;
  // Requires that a channel has opened.
  [[nodiscard]] virtual std::string name() = 0;
  // The vendor's words for the last failure, or nothing.
  [[nodiscard]] virtual std::string_view last_error() const noexcept { return {}; }
};

// What the `backend` and `devices` settings name, or null if this build lacks it. Starts nothing.
std::unique_ptr<Device> make_device(const Settings& settings);

template <class B>
struct OpenByIndex {
  template <class... Op>
  struct Table {
    static constexpr std::array functions{+[](B& backend, const ChannelOptions& options) -> Opened {
      return backend.template open<detail::KernelOf<Op>>(options);
    }...};
  };

  static Opened open(B& backend, std::size_t operation, const ChannelOptions& options) {
    return Operations::Apply<Table>::functions.at(operation)(backend, options);
  }
};

// Cards take turns with new channels. One that cannot open a channel is passed over.
template <Runtime R>
class Cards final : public Device {
 public:
  explicit Cards(const std::vector<int>& indexes, const R& runtime = {}) {
    for (const int index : indexes) cards_.emplace_back(GpuOptions{.device = index}, runtime);
  }

  Opened open(std::size_t operation, const ChannelOptions& options) override {
    const std::size_t first = turn_.fetch_add(1, std::memory_order_relaxed);
    Opened opened = Status::no_device;
    for (std::size_t i = 0; i < cards_.size() && !opened; ++i) {
      opened = OpenByIndex<Gpu<R>>::open(cards_[(first + i) % cards_.size()], operation, options);
    }
    return opened;
  }

  [[nodiscard]] std::string name() override {
    std::string names;
    for (Gpu<R>& card : cards_) {
      const auto info = card.start();
      names.append(names.empty() ? "" : ", ").append(info ? info->name : "unusable");
    }
    return std::string{R::name} + " (" + names + ")";
  }

  [[nodiscard]] std::string_view last_error() const noexcept override {
    for (const Gpu<R>& card : cards_) {
      if (!card.last_error().empty()) return card.last_error();
    }
    return {};
  }

 private:
  std::deque<Gpu<R>> cards_;
  std::atomic<std::size_t> turn_{0};
};

}  // namespace gbp::provider
