#include "process/exit_list.hpp"

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "gbp/detail/os/process.hpp"

namespace gbp::provider {
namespace {

struct List {
  std::mutex mutex{};
  std::map<const void*, std::function<void()>> stops{};
  bool registered = false;
};

// A static object would not do, because provider teardown may come after this module's destructors.
detail::PerProcess<List>& lists() { return detail::process_wide<List>(); }

void stop_all() noexcept {
  List* list = lists().find();
  if (list == nullptr) return;
  const std::lock_guard lock{list->mutex};
  for (const auto& [owner, stop] : std::exchange(list->stops, {})) stop();
}

}  // namespace

void ExitList::add(const void* owner, std::function<void()> stop) {
  List& list = lists().get();
  const std::lock_guard lock{list.mutex};
  list.stops[owner] = std::move(stop);
  // This first registration covers an exit while the driver is still starting.
  list.registered = list.registered || std::atexit(stop_all) == 0;
}

void ExitList::remove(const void* owner) noexcept {
  if (List* list = lists().find()) {
    const std::lock_guard lock{list->mutex};
    list->stops.erase(owner);
  }
}

void ExitList::leak(void* object) noexcept {
  struct Kept {
    void* object;
    Kept* older;
  };
  static constinit std::atomic<Kept*> newest{nullptr};
  if (auto* kept = new (std::nothrow) Kept{object, nullptr}) kept->older = newest.exchange(kept);
}

// This takes no lock, because stop_all() may hold it while it waits for the calling worker.
void ExitList::driver_may_have_started() noexcept {
  static_cast<void>(std::atexit(stop_all));  // If this fails, the earlier registration stands.
}

}  // namespace gbp::provider
