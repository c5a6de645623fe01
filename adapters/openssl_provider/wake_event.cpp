#include "wake_event.hpp"

#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/timerfd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <string_view>

#include "gbp/detail/process.hpp"

namespace gbp::provider {
namespace {

// Each wait context gets a descriptor of its own: sharing one crashes HAProxy. The `openssl`
// command is the exception. It waits with select(), which aborts on a number of 1024 or more, and
// the GPU driver needs several dozen numbers too. So there, the contexts that would go past this
// one share it.
constexpr int last_for_select = FD_SETSIZE - 96;

bool waits_with_select() { return std::string_view{program_invocation_short_name} == "openssl"; }

struct Overflow {
  detail::ProcessTag process;
  std::weak_ptr<const detail::Descriptor> event;
};

}  // namespace

std::shared_ptr<const detail::Descriptor> make_wake_event(Waking waking) {
  detail::Descriptor fresh{waking == Waking::by_timer
                               ? ::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)
                               : ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)};
  if (!fresh) return nullptr;
  auto event = std::make_shared<const detail::Descriptor>(std::move(fresh));
  if (event->get() < last_for_select || !waits_with_select()) return event;

  static thread_local std::array<Overflow, 2> overflows;
  Overflow& overflow = overflows.at(static_cast<std::size_t>(waking));
  if (auto shared = overflow.event.lock(); shared && overflow.process.is_current()) return shared;
  overflow = {detail::ProcessTag::current(), event};
  return event;
}

void set_timer(const detail::Descriptor& timer, std::chrono::nanoseconds delay) noexcept {
  const itimerspec once{.it_interval = {}, .it_value = {0, delay.count()}};
  static_cast<void>(::timerfd_settime(timer.get(), 0, &once, nullptr));  // the arguments are valid
}

}  // namespace gbp::provider
