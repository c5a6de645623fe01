// Finds the mistakes in an OpenSSL configuration that leave gbp unused. OpenSSL reports few of
// them.
#pragma once

#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/library.hpp"

namespace gbp::cli {

// Prints what `gbp doctor` finds. Each line is flushed at once, so that it stays in order with the
// provider's messages on standard error.
class Checklist {
 public:
  static void pass(std::string_view subject, std::string_view finding) {
    std::cout << "ok       " << subject << ": " << finding << '\n' << std::flush;
  }

  // For a fact that is neither good nor bad.
  static void note(std::string_view subject, std::string_view finding) {
    std::cout << "         " << subject << ": " << finding << '\n' << std::flush;
  }

  // Returns false.
  bool fail(std::string_view subject, std::string_view finding, std::string_view cure) {
    std::cout << "PROBLEM  " << subject << ": " << finding << "\n         cure: " << cure << '\n'
              << std::flush;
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
  int problems_ = 0;
};

// Each algorithm that gbp offers, with the provider that OpenSSL chooses for it, if there is one.
std::vector<std::pair<std::string, std::string>> providers_of_gbps_algorithms(
    const support::Library& library);

// The algorithms for which OpenSSL chooses gbp, as a list to print.
std::string chosen_algorithms(const support::Library& library);

// Adds its findings to the checklist, and returns true if there was no mistake.
bool check_configuration(const std::string& path, Checklist& checklist);

}  // namespace gbp::cli
