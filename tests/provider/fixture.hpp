#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gbp/detail/os/descriptor.hpp"
#include "support/job.hpp"
#include "support/x25519.hpp"
#include "testing.hpp"

#ifdef GBP_ADDRESS_SANITIZER
#include <sanitizer/lsan_interface.h>
#endif

namespace gbp::test {

using support::Job;
using support::Library;

// The provider on the back end that GBP_TEST_BACKEND names: host, or cuda, which skips the program
// if there is no card.
class WithProvider {
 public:
  const Library unmodified;
  const x25519::KeyPair alice =
      support::export_key(support::generate(support::key_generator(unmodified)));
  const x25519::KeyPair bob =
      support::export_key(support::generate(support::key_generator(unmodified)));
  const x25519::Exchange keys{alice.private_key, bob.public_key};
  const std::optional<x25519::SharedSecret> secret = support::derive(unmodified, keys);
  const std::string backend = environment("GBP_TEST_BACKEND", "host");

  WithProvider() {
    if (backend == "host") return;
    const Library probe = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});
    try {
      support::require(support::derive(exchange(probe)).has_value(), backend);
    } catch (const std::runtime_error& error) {
      const std::string why = error.what();
      if (why.find("no usable device") == std::string::npos &&
          why.find("this build has no") == std::string::npos) {
        throw;
      }
      skip(why);
    }
  }

  [[nodiscard]] Library load(Library::Settings settings = {}) const {
    settings.insert({{"GBP_BACKEND", backend},
                     {"GBP_OFFLOAD", ""},
                     {"GBP_FALLBACK", ""},
                     {"GBP_PRECOMPUTE", ""}});
    return Library{settings};
  }

  [[nodiscard]] support::KeyContext exchange(const Library& library) const {
    return support::exchange(library, support::import_key(library, keys.mine),
                             support::import_key(library, keys.theirs));
  }
};

struct Compared : WithProvider {
  const Library offloaded = load({{"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}});

  // Checks that `observe` sees the same, and leaves the same last error, with and without gbp.
  template <class Observe>
  auto same(Observe observe) const {
    const auto with_error = [&](const Library& library) {
      ERR_clear_error();
      auto seen = observe(library);
      const unsigned long error = ERR_peek_last_error();
      ERR_clear_error();
      return std::pair{seen, error};
    };
    const auto expected = with_error(unmodified);
    CHECK(with_error(offloaded) == expected);
    return expected.first;
  }
};

inline std::vector<std::string> names_in(const OSSL_PARAM* list) {
  std::vector<std::string> names;
  for (; list != nullptr && list->key != nullptr; ++list) names.emplace_back(list->key);
  return names;
}

struct Counts {
  std::uint64_t backend = 0, stock = 0, cpu = 0;
  bool operator==(const Counts&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Counts& counts) {
    return out << "backend " << counts.backend << ", stock " << counts.stock << ", cpu "
               << counts.cpu;
  }
};

inline Counts counts(const Library& library, std::string_view operation) {
  return {library.count(operation, "backend"), library.count(operation, "stock"),
          library.count(operation, "cpu")};
}
inline Counts derives(const Library& library) { return counts(library, x25519::Derive::name); }
inline Counts keygens(const Library& library) { return counts(library, x25519::Keygen::name); }

inline std::uint64_t on_cpu(const Library& library, const std::string& operation,
                            const std::string& reason) {
  return library.metric("gbp_cpu_operations_total{op=\"" + operation + "\",reason=\"" + reason +
                        "\"}");
}

// OpenSSL has no way to free an abandoned job. A new thread takes no job from an earlier test's
// pool.
inline void leaking_jobs(const std::function<void()>& body) {
  std::thread{[&] {
#ifdef GBP_ADDRESS_SANITIZER
    const __lsan::ScopedDisabler leaks_are_expected;
#endif
    body();
  }}.join();
}

// While it lives, the process can open nothing.
class NoDescriptors {
 public:
  NoDescriptors() {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    // The limit is not zero, because poll() refuses a list that is longer, and a driver's threads
    // poll.
    const rlimit few{256, before_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_NOFILE, &few) == 0);
    while (taken_.emplace_back(::dup(STDERR_FILENO))) {
    }
  }
  NoDescriptors(const NoDescriptors&) = delete;
  NoDescriptors& operator=(const NoDescriptors&) = delete;
  ~NoDescriptors() { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
  std::vector<detail::Descriptor> taken_;
};

// Runs a job to its end as a server would, and returns how often it paused.
inline int finish(Job& job) {
  int pauses = 0;
  for (; job.run(); ++pauses) REQUIRE(readable(job.descriptor(), 60000));
  return pauses;
}

// Repeats the body in jobs, as fast as it can, until one pauses. The limit only keeps a failure
// from hanging.
inline bool pauses_under_load(const std::function<void()>& body) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  for (Job job{body}; std::chrono::steady_clock::now() < limit;) {
    if (finish(job) != 0) return true;
  }
  return false;
}

}  // namespace gbp::test
