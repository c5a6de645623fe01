#pragma once

#include <iostream>
#include <string>
#include <string_view>

#include "gbp/detail/os/printable.hpp"

namespace gbp::cli {

// Prints what `gbp doctor` finds. Each line is flushed at once, so that it stays in order with the
// provider's messages on standard error.
class Checklist {
 public:
  static void pass(std::string_view subject, std::string_view finding) {
    print("ok       ", subject, finding);
  }

  // For a fact that is neither good nor bad.
  static void note(std::string_view subject, std::string_view finding) {
    print("         ", subject, finding);
  }

  // Returns false.
  bool fail(std::string_view subject, std::string_view finding, std::string_view cure) {
    print("PROBLEM  ", subject, finding);
    note("cure", cure);
    ++problems_;
    return false;
  }

  [[nodiscard]] int problems() const noexcept { return problems_; }

  // Prints the count of problems, and returns the exit status.
  [[nodiscard]] int conclude() const {
    std::cout << '\n'
              << (problems_ == 0 ? "No" : std::to_string(problems_))
              << (problems_ == 1 ? " problem" : " problems") << " found.\n";
    return problems_ == 0 ? 0 : 1;
  }

  // The provider has refused to start, so it is not known which back end it was meant to use.
  bool settings_are_refused = false;

 private:
  // The text may come from another user's process or file.
  static void print(std::string_view mark, std::string_view subject, std::string_view finding) {
    std::cout << mark << detail::printable(std::string{subject}.append(": ").append(finding))
              << '\n'
              << std::flush;
  }

  int problems_ = 0;
};

}  // namespace gbp::cli
