// The back end that GBP_TEST_BACKEND names, or the real gbpd that with_daemon.py has started.

#include "gbp/daemon.hpp"
#include "gbp/ops/conformance.hpp"
#include "optional_backends.hpp"
#include "registry/adapters.hpp"

namespace gbp::test {
namespace {

TEST_CASE("the back end conforms, for every built-in operation that it takes" *
          doctest::test_suite("backends")) {
  NamedBackend<QuickFakeRuntime> named{false};
  const std::string& name = named.backend_name;
  Daemon daemon{{environment("GBP_SOCKET", "/nonexistent/gbpd.sock")}};
  AnyBackend backend{&named.backend, name == "daemon" ? &daemon : nullptr};

  const Conformance found = check_builtin_conformance(backend);
  INFO(found);
  CHECK(found.failed.empty());
  std::size_t served = detail::LibraryOperations::names.size();
  if (name == "daemon") served = detail::ShippedOperations::names.size();
  if (name == "openssl" || name == "multibuffer" ||
      environment("GBP_TEST_DAEMON", "") == "multibuffer")
    served = 21;
  CHECK(found.passed.size() == served);
}

TEST_CASE("each choice of back end is the number of its row" * doctest::test_suite("suite")) {
  using enum registry::BackendChoice;
  CHECK(registry::names_except({automatic, cuda, daemon}) ==
        std::vector<std::string>{"hip", "multibuffer", "host", "none"});
  CHECK(registry::choice_named("hip") == hip);
  CHECK(registry::choice_named("multibuffer") == multibuffer);
  CHECK(registry::choice_named("host") == host);
}

TEST_CASE("a channel has its share of the pinned memory until it closes" *
          doctest::test_suite("suite")) {
  using K = x25519::Derive::Kernel;
  constexpr std::size_t item = sizeof(K::In) + sizeof(K::Out) + sizeof(Status);
  const auto backend =
      registry::make_adapter(registry::BackendChoice::host, {.pinned_limit = 15 * item});
  CHECK(backend->description() == "none");
  auto first = backend->open<K>({{10}});
  REQUIRE(first);
  CHECK(backend->description() == "host");
  CHECK(backend->open<K>({{5}}));
  CHECK_FALSE(backend->has_reached_pinned_limit());
  CHECK(backend->open<K>({{6}}).status() == Status::no_pinned_memory);
  CHECK(backend->has_reached_pinned_limit());
  first->reset();
  CHECK(backend->open<K>({{15}}));
}

TEST_CASE("a back end that the build lacks says so" * doctest::test_suite("suite")) {
  const auto backend = registry::make_adapter(registry::BackendChoice::hip, {});
  CHECK_FALSE(backend->start());
  CHECK(backend->open<x25519::Derive::Kernel>({{1}}).status() == Status::no_device);
  CHECK(backend->last_error() == "this build has no hip back end");
}

}  // namespace
}  // namespace gbp::test
