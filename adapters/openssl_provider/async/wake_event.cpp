#include "async/wake_event.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>
#include <utility>

#include "gbp/detail/os/process.hpp"
#include "process/program.hpp"

namespace gbp::provider {
namespace {

// Each wait context gets a descriptor of its own: sharing one crashes HAProxy. The `openssl`
// command is the exception. It waits with select(), which aborts on a number of 1024 or more, and
// the GPU driver needs several dozen numbers too. So there, the contexts that would go past this
// one share it.
constexpr int last_for_select = FD_SETSIZE - 96;

// All eventfds and timerfds share one inode, so gbp marks its own by setting the signal that the
// kernel would send when they are ready. None is ever sent, because O_ASYNC is not set.
constexpr int mark = SIGWINCH;

// For each descriptor number, the event that was last made with it. If two events have one number,
// the program has closed the older one's descriptor, and the mark cannot show that.
using Owners = std::array<std::atomic<const WakeEvent*>, 1024>;
constinit std::array<std::atomic<Owners*>, 4096> owners{};
constexpr std::size_t most_numbers = owners.size() * std::tuple_size_v<Owners>;

std::atomic<const WakeEvent*>& owner_of(int descriptor) {
  const auto number = static_cast<std::size_t>(descriptor);
  Owners& block = detail::publish_once(owners.at(number / std::tuple_size_v<Owners>),
                                       [] { return std::make_unique<Owners>(); });
  return block.at(number % block.size());
}

// The event that one thread's wait contexts share once select() has no more numbers.
struct Overflow {
  detail::ProcessTag process;
  std::weak_ptr<const WakeEvent> event;
};

detail::Descriptor open_event(WakeMode wake_mode) noexcept {
  detail::Descriptor event{wake_mode == WakeMode::by_timer
                               ? ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)
                               : ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)};
  if (!event || event.get() > STDERR_FILENO) return event;
  return detail::Descriptor{::fcntl(event.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
}

}  // namespace

std::shared_ptr<const WakeEvent> WakeEvent::make(WakeMode wake_mode,
                                                 const DescriptorCapacity& capacity) {
  detail::Descriptor fresh = open_event(wake_mode);
  if (!fresh) return nullptr;
  const int number = fresh.get();
  if (!program_is_named("openssl")) {
    // The descriptor stays open for as long as its connection, and the program has not budgeted for
    // it. So gbp leaves the upper half of the numbers to the program.
    if (static_cast<std::size_t>(number) >= std::min(capacity.get() / 2, most_numbers))
      return nullptr;
    return std::make_shared<const WakeEvent>(std::move(fresh));
  }

  if (number < last_for_select) return std::make_shared<const WakeEvent>(std::move(fresh));
  static thread_local std::array<Overflow, 2> overflows;
  Overflow& overflow = overflows.at(wake_mode == WakeMode::by_timer ? 1 : 0);
  if (auto shared = overflow.event.lock(); shared && overflow.process.is_current()) return shared;
  if (number >= FD_SETSIZE) return nullptr;
  auto event = std::make_shared<const WakeEvent>(std::move(fresh));
  overflow = {detail::ProcessTag::current(), event};
  return event;
}

WakeEvent::WakeEvent(detail::Descriptor descriptor)
    : descriptor_{std::move(descriptor)},
      owner_{owner_of(number())},
      is_marked_{::fcntl(number(), F_SETSIG, mark) == 0} {
  owner_.store(this, std::memory_order_relaxed);
}

WakeEvent::~WakeEvent() {
  if (!is_open()) static_cast<void>(descriptor_.release());
}

bool WakeEvent::is_open() const noexcept {
  return owner_.load(std::memory_order_relaxed) == this &&
         (!is_marked_ || ::fcntl(number(), F_GETSIG) == mark);
}

void WakeEvent::add_one() const noexcept {
  const detail::NoCancellation no_cancellation;
  if (is_open()) ::eventfd_write(number(), 1);
}

void WakeEvent::take_one() const noexcept {
  const detail::NoCancellation no_cancellation;
  eventfd_t ignored = 0;
  if (is_open()) ::eventfd_read(number(), &ignored);
}

void WakeEvent::set_timer(std::chrono::nanoseconds delay) const noexcept {
  const itimerspec once{.it_interval = {}, .it_value = {0, delay.count()}};
  // The arguments are valid, so it cannot fail.
  if (is_open()) static_cast<void>(::timerfd_settime(number(), 0, &once, nullptr));
}

}  // namespace gbp::provider
