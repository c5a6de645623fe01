#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

namespace gbp::detail {

// A thread's hold on one of an owner's resources. Either of them may end first.
struct Lease {
  std::atomic<const void*> owner;  // null once the owner has ended
  void* resource;
  std::atomic<bool> held{false};
};

// The leases of the calling thread, given back when it ends.
class ThreadLeases {
 public:
  // The resource that this thread holds from `owner`, or null.
  [[nodiscard]] static void* find(const void* owner) noexcept {
    if (list_ == nullptr) return nullptr;
    for (const auto& lease : *list_) {
      if (lease->owner.load(std::memory_order_relaxed) == owner) return lease->resource;
    }
    return nullptr;
  }

  static void take(std::shared_ptr<Lease> lease) {
    if (list_ == nullptr) {
      if (!exiting_) give_back_at_exit();
      list_ = new List;
    }
    std::erase_if(*list_, [](const auto& old) { return old->owner.load() == nullptr; });
    list_->push_back(std::move(lease));
    list_->back()->held.store(true, std::memory_order_relaxed);
  }

 private:
  using List = std::vector<std::shared_ptr<Lease>>;

  static void give_back_at_exit() {
    struct AtExit {
      AtExit() = default;
      AtExit(const AtExit&) = delete;
      AtExit& operator=(const AtExit&) = delete;
      ~AtExit() {
        exiting_ = true;
        const std::unique_ptr<List> list{std::exchange(list_, nullptr)};
        if (!list) return;
        for (const auto& lease : *list) lease->held.store(false, std::memory_order_release);
      }
    };
    static thread_local const AtExit at_exit;
  }

  // Plain values, because atexit handlers and other threads' destructors may submit after AtExit
  // has run. Such a late lease is kept for good.
  static inline thread_local List* list_ = nullptr;
  static inline thread_local bool exiting_ = false;
};

}  // namespace gbp::detail
