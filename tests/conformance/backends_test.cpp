// The back end that GBP_TEST_BACKEND names, or the real gbpd that with_daemon.py has started.

#include "fake_runtime.hpp"
#include "gbp/any_backend.hpp"
#include "gbp/daemon.hpp"
#include "gbp/ops/conformance.hpp"
#include "optional_backends.hpp"
#include "registry/host_kernels.hpp"

namespace gbp::test {
namespace {

TEST_CASE("the back end conforms, for every built-in operation that it takes" *
          doctest::test_suite("backends")) {
  const std::string name = environment("GBP_TEST_BACKEND", "host");
  const bool mirrored = name == "host-mirrored";
  Host host{{.wide_wave = mirrored, .lanes_backwards = mirrored, .fp64 = !mirrored}};
  FakeCard card;
  Gpu<QuickFakeRuntime> fake{{.in_place_bytes = 1024}, {{&card}}};
  Cuda cuda;
  Hip hip;
  Multibuffer multibuffer;
  Daemon daemon{{environment("GBP_SOCKET", "/nonexistent/gbpd.sock")}};
  AnyBackend backend{name.starts_with("host") ? &host : nullptr,
                     name == "fake" ? &fake : nullptr,
                     name == "cuda" ? unless_missing(cuda) : nullptr,
                     name == "hip" ? unless_missing(hip) : nullptr,
                     name == "multibuffer" ? unless_missing(multibuffer) : nullptr,
                     name == "daemon" ? &daemon : nullptr};

  const Conformance found = check_builtin_conformance(backend);
  INFO(found);
  CHECK(found.failed.empty());
  std::size_t served = detail::LibraryOperations::names.size();
  if (name == "daemon") served = detail::ShippedOperations::names.size();
  if (name == "multibuffer" || environment("GBP_TEST_DAEMON", "") == "multibuffer") served = 16;
  CHECK(found.passed.size() == served);
}

}  // namespace
}  // namespace gbp::test
