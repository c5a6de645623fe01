// A back end without its type, so that the dispatchers are compiled once whichever is chosen.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gbp/cards.hpp"
#include "gbp/ops/detail/builtin.hpp"
#include "settings.hpp"

namespace gbp::provider {

using Operations = detail::BuiltinOperations;
using Opened = Result<std::unique_ptr<Channel>>;

// Where a device computes, which decides how its dispatchers are set up.
enum class Place : std::uint8_t { card, daemon, cpu };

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

  [[nodiscard]] virtual Place place() const noexcept { return Place::card; }
  [[nodiscard]] virtual bool serves(std::size_t /*operation*/) const noexcept { return true; }
};

// The device in this process that the `backend` and `devices` settings name, or null if this build
// lacks it. Starts nothing.
std::unique_ptr<Device> make_device(const Settings& settings);

// Null, or a device for a card's overflow, which also stands in for one that has failed.
std::unique_ptr<Device> make_reserve(const Settings& settings);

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

template <detail::Runtime R>
class GpuDevice final : public Device {
 public:
  explicit GpuDevice(const std::vector<int>& indexes, const R& runtime = {})
      : cards_{indexes, runtime} {}

  Opened open(std::size_t operation, const ChannelOptions& options) override {
    return OpenByIndex<Cards<Gpu<R>>>::open(cards_, operation, options);
  }

  [[nodiscard]] std::string name() override {
    const auto names = cards_.start();
    return std::string{R::name} + " (" + (names ? *names : "unusable") + ")";
  }

  [[nodiscard]] std::string_view last_error() const noexcept override {
    return cards_.last_error();
  }

 private:
  Cards<Gpu<R>> cards_;
};

}  // namespace gbp::provider
