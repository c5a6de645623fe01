// The arguments of the device-span form of Dispatcher::run. See docs/device-data.md.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace gbp {

// An array that the card can reach. The host never reads through it.
template <class T>
class DeviceSpan {
 public:
  constexpr DeviceSpan() = default;
  constexpr DeviceSpan(T* data, std::size_t size) noexcept : data_{data}, size_{size} {}

  template <class Mutable>
    requires std::same_as<T, const Mutable>
  // NOLINTNEXTLINE(google-explicit-constructor): it only adds const
  constexpr DeviceSpan(DeviceSpan<Mutable> other) noexcept
      : data_{other.data()}, size_{other.size()} {}

  [[nodiscard]] constexpr T* data() const noexcept { return data_; }
  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

struct DeviceCall {
  // A cudaStream_t or hipStream_t of the back end's card. Null is the default stream.
  void* stream = nullptr;
  // What the requests' slices point into. Each is shorter than 4 GiB, and may start anywhere.
  DeviceSpan<const std::uint8_t> input{};
  DeviceSpan<std::uint8_t> output{};
};

}  // namespace gbp
