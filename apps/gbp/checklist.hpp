#pragma once

#include <iostream>
#include <string_view>

namespace gbp::cli {

// Prints what `gbp doctor` finds. Each line is flushed at once, so that it stays in order with the
// provider's messages on standard error.
class Checklist {
 public:
  static void pass(std::string_view subject, std::string_view finding) {
    std::cout << "ok       " << subject << ": " << finding << '\n' << std::flush;
  }

  // Returns false.
  bool fail(std::string_view subject, std::string_view finding, std::string_view cure) {
    std::cout << "PROBLEM  " << subject << ": " << finding << "\n         cure: " << cure << '\n'
              << std::flush;
    ++problems_;
    return false;
  }

  [[nodiscard]] int problems() const noexcept { return problems_; }

 private:
  int problems_ = 0;
};

}  // namespace gbp::cli
