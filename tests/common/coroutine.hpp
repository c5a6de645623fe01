#pragma once

#include <coroutine>
#include <exception>

namespace gbp::test {

// A coroutine that starts at once and frees itself at its end. Destroy the handle to stop it early.
struct Detached {
  struct promise_type {  // NOLINT(readability-identifier-naming): the language's name
    Detached get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { std::terminate(); }
  };

  std::coroutine_handle<> handle;
};

}  // namespace gbp::test
