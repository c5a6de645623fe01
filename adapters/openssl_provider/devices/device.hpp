// A back end without its type, so that the dispatchers are compiled once whichever is chosen.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "config/settings.hpp"
#include "gbp/cards.hpp"
#include "gbp/ops/detail/builtin.hpp"
#include "support/card_names.hpp"

namespace gbp::provider {

using Operations = detail::BuiltinOperations;
using Opened = Result<std::unique_ptr<Channel>>;

// Where a device computes, which decides how its dispatchers are set up.
enum class DeviceKind : std::uint8_t { card, daemon, cpu };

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
  [[nodiscard]] virtual std::string_view last_error() const noexcept = 0;

  [[nodiscard]] virtual DeviceKind kind() const noexcept { return DeviceKind::card; }
  [[nodiscard]] virtual bool serves(std::size_t /*operation*/) const noexcept { return true; }
};

// The device in this process that the `backend` and `devices` settings name, or null if this build
// lacks it. Starts nothing.
std::unique_ptr<Device> make_device(const Settings& settings);

// Null, or a device for a card's overflow, which also stands in for one that has failed.
std::unique_ptr<Device> make_secondary(const Settings& settings);

template <class B, DeviceKind Kind = DeviceKind::card>
class DeviceOn : public Device {
 public:
  // The arguments are the back end's.
  template <class... Arguments>
  explicit DeviceOn(const Arguments&... arguments) : backend{arguments...} {}

  Opened open(std::size_t operation, const ChannelOptions& options) override {
    return Operations::Apply<Openers>::all.at(operation)(backend, options);
  }

  [[nodiscard]] std::string name() override {
    if constexpr (requires { support::start_and_name(backend); }) {
      return support::start_and_name(backend).value_or(std::string{B::name} + " (unusable)");
    } else {
      return std::string{B::name};
    }
  }

  [[nodiscard]] std::string_view last_error() const noexcept override {
    if constexpr (requires { backend.last_error(); }) return backend.last_error();
    return {};
  }

  [[nodiscard]] DeviceKind kind() const noexcept override { return Kind; }

  B backend;

 private:
  template <class... Op>
  struct Openers {
    static constexpr std::array all{+[](B& on, const ChannelOptions& options) -> Opened {
      return on.template open<detail::KernelOf<Op>>(options);
    }...};
  };
};

template <detail::Runtime R>
using GpuDevice = DeviceOn<Cards<Gpu<R>>>;

}  // namespace gbp::provider
