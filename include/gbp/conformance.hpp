// The suite that every back end must pass. docs/extending.md lists what it checks.
#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "gbp/detail/conformance/runner.hpp"

namespace gbp {

// By the operations' names.
struct Conformance {
  std::vector<std::string> passed;
  std::vector<std::string> declined;
  std::vector<std::string> failed;  // each with the first rule that was broken

  // A back end that declines everything has shown nothing.
  explicit operator bool() const noexcept { return failed.empty() && !passed.empty(); }

  friend std::ostream& operator<<(std::ostream& out, const Conformance& found) {
    for (const std::string& failure : found.failed) out << failure << '\n';
    return out << found.passed.size() << " passed, " << found.declined.size() << " declined, "
               << found.failed.size() << " failed";
  }
};

// Drives the back end's channels as a dispatcher may, and compares each item with the kernel's own
// code on the CPU. Each operation needs a `name` and a `SelfTest`, whose items are the inputs. With
// `static void vary(In&, Packer&, unsigned n)`, which makes the item that `pack` wrote into the nth
// of a few others, the test also notices items that change places.
//
// gbp/ops/conformance.hpp runs it on all the built-in operations.
template <detail::HasSelfTest... Op, class B>
Conformance check_conformance(B& backend) {
  Conformance found;
  for (const detail::KernelUnderTest& one : {detail::KernelUnderTest::of<Op>(backend)...}) {
    try {
      (detail::ConformanceRunner{one}.run() ? found.passed : found.declined).emplace_back(one.name);
    } catch (const detail::BrokenRule& broken) {
      found.failed.push_back(std::string{one.name} + ": " + broken.what());
    }
  }
  return found;
}

}  // namespace gbp
