// The definitions of VendorRuntime's functions, which each vendor's runtime.cpp instantiates.
#pragma once

#include <cstddef>

#include "gbp/detail/runtime.hpp"

namespace gbp::detail {

template <class Api>
Outcome outcome_of(typename Api::Error error) noexcept {
  if (error == Api::success) return {};
  if (error == Api::not_ready) return {Status::pending};
  return {error == Api::out_of_memory ? Status::no_resources : Status::device_error,
          Api::error_string(error)};
}

template <class Api>
auto queue_of(Stream stream) noexcept {
  return static_cast<typename Api::Queue>(stream.queue);
}

template <class Api>
auto marker_of(Stream stream) noexcept {
  return static_cast<typename Api::Event>(stream.marker);
}

template <class Api>
Outcome VendorRuntime<Api>::select(int device) noexcept {
  return outcome_of<Api>(Api::set_device(device));
}

template <class Api>
Outcome VendorRuntime<Api>::allocate(std::size_t size, void*& address) noexcept {
  return outcome_of<Api>(Api::allocate(&address, size));
}

template <class Api>
void VendorRuntime<Api>::release(void* address) noexcept {
  static_cast<void>(Api::release(address));
}

template <class Api>
Outcome VendorRuntime<Api>::pin(void* host, std::size_t size, void*& mapped) noexcept {
  auto error = Api::host_register(host, size, Api::register_mapped);
  if (error != Api::success) return outcome_of<Api>(error);
  error = Api::host_device_pointer(&mapped, host, 0);
  if (error != Api::success) static_cast<void>(unpin(host));
  return outcome_of<Api>(error);
}

template <class Api>
Outcome VendorRuntime<Api>::unpin(void* host) noexcept {
  return outcome_of<Api>(Api::host_unregister(host));
}

template <class Api>
Outcome VendorRuntime<Api>::create(Stream& stream, Priority priority) noexcept {
  int lowest = 0;
  int highest = 0;
  typename Api::Queue queue = nullptr;
  typename Api::Event marker = nullptr;
  auto error = Api::priority_range(&lowest, &highest);
  const int level = priority == Priority::foreground ? highest : lowest;
  if (error == Api::success) error = Api::stream_create(&queue, Api::non_blocking, level);
  if (error == Api::success) error = Api::event_create(&marker, Api::disable_timing);
  stream = {queue, marker};
  return outcome_of<Api>(error);
}

template <class Api>
void VendorRuntime<Api>::destroy(Stream stream) noexcept {
  if (stream.marker != nullptr) static_cast<void>(Api::event_destroy(marker_of<Api>(stream)));
  if (stream.queue != nullptr) static_cast<void>(Api::stream_destroy(queue_of<Api>(stream)));
}

template <class Api>
Outcome VendorRuntime<Api>::upload(void* to, const void* from, std::size_t size,
                                   Stream stream) noexcept {
  return outcome_of<Api>(Api::copy_async(to, from, size, Api::to_device, queue_of<Api>(stream)));
}

template <class Api>
Outcome VendorRuntime<Api>::download(void* to, const void* from, std::size_t size,
                                     Stream stream) noexcept {
  return outcome_of<Api>(Api::copy_async(to, from, size, Api::to_host, queue_of<Api>(stream)));
}

template <class Api>
Outcome VendorRuntime<Api>::zero(void* address, std::size_t size, Stream stream) noexcept {
  return outcome_of<Api>(Api::fill_async(address, 0, size, queue_of<Api>(stream)));
}

template <class Api>
Outcome VendorRuntime<Api>::mark(Stream stream) noexcept {
  return outcome_of<Api>(Api::event_record(marker_of<Api>(stream), queue_of<Api>(stream)));
}

template <class Api>
Outcome VendorRuntime<Api>::reached(Stream stream) noexcept {
  return outcome_of<Api>(Api::event_query(marker_of<Api>(stream)));
}

template <class Api>
Outcome VendorRuntime<Api>::synchronize(Stream stream) noexcept {
  return outcome_of<Api>(Api::stream_synchronize(queue_of<Api>(stream)));
}

}  // namespace gbp::detail
