// Objects that belong to one thread and to one owner, either of which may end first. A plain
// thread_local cannot serve, since there is one for each owner, and other threads read them.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace gbp::detail {

// The objects that the calling thread has borrowed. They are given back when it ends.
class ThreadLeases {
 public:
  struct Lease {
    std::atomic<const void*> owner{nullptr};  // null again once the owner has ended
    void* object = nullptr;
    std::atomic<bool> is_held{false};
  };

  // The object that this thread has from `owner`, or null.
  [[nodiscard]] static void* find(const void* owner) noexcept {
    if (list_ == nullptr) return nullptr;
    for (const auto& lease : *list_) {
      if (lease->owner.load(std::memory_order_relaxed) == owner) return lease->object;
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
    list_->back()->is_held.store(true, std::memory_order_relaxed);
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
        for (const auto& lease : *list) lease->is_held.store(false, std::memory_order_release);
      }
    };
    static thread_local const AtExit at_exit;
  }

  // These have no destructors, because an atexit handler or the destructor of another thread_local
  // may still submit after AtExit has run. A lease that is taken so late is never given back.
  static inline thread_local List* list_ = nullptr;
  static inline thread_local bool exiting_ = false;
};

// A T for each thread that asks for one. When a thread ends, its T goes to the next new thread. So
// the list only grows, and any thread may walk it without a lock.
template <class T>
class PerThread {
 public:
  struct Node {
    T value;
    Node* const next;
    const std::shared_ptr<ThreadLeases::Lease> lease;
  };

  PerThread() = default;
  PerThread(const PerThread&) = delete;
  PerThread& operator=(const PerThread&) = delete;
  ~PerThread() {
    for (Node* node = first_; node != nullptr;) {
      node->lease->owner = nullptr;
      delete std::exchange(node, node->next);
    }
  }

  // The calling thread's T. The arguments are for making a new one. Throws std::bad_alloc.
  template <class... Args>
  T& get(const Args&... args) {
    if (void* held = ThreadLeases::find(this)) return *static_cast<T*>(held);
    const std::lock_guard lock{mutex_};
    Node* node = first_;
    while (node != nullptr && node->lease->is_held.load(std::memory_order_acquire)) {
      node = node->next;
    }
    if (node == nullptr) {
      node = new Node{T{args...}, first_, std::make_shared<ThreadLeases::Lease>()};
      node->lease->owner = this;
      node->lease->object = &node->value;
      first_ = node;
    }
    ThreadLeases::take(node->lease);
    return node->value;
  }

  [[nodiscard]] Node* first() const noexcept { return first_; }

  void for_each(auto visit) const {
    for (const Node* node = first_; node != nullptr; node = node->next) visit(node->value);
  }

 private:
  std::mutex mutex_;  // orders the threads that have no T yet
  std::atomic<Node*> first_{nullptr};
};

}  // namespace gbp::detail
