#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "gbp/base/status.hpp"

namespace gbp {

// What served a request.
enum class Path : std::uint8_t { backend, stock, cpu };

// Is told how a dispatcher's back end is doing: see Options::observer. Calls come from gbp's
// threads, several at once, and must not block.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  // A batch has completed, this long after its launch.
  virtual void landed(std::size_t /*items*/, std::chrono::nanoseconds /*took*/) noexcept {}
  // A refill has brought the stock to this level.
  virtual void stocked(std::size_t /*level*/) noexcept {}
  // Dispatcher::health has changed.
  virtual void judged(Status /*health*/) noexcept {}
  // So many requests have their answer, good or bad, from the back end or from the stock. For the
  // stock, and for device spans, this is called on the caller's thread.
  virtual void answered(Path /*path*/, std::size_t /*requests*/) noexcept {}
};

}  // namespace gbp
