// gbpd's own code on two fake cards, in this process or in a child.
#pragma once

#include <sys/eventfd.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "fake_runtime.hpp"
#include "gbp/cards.hpp"
#include "gbp/daemon.hpp"
#include "net/acceptor.hpp"
#include "registry/host_kernels.hpp"
#include "service/operation_service.hpp"
#include "testing.hpp"

namespace gbp::test {

namespace wire = detail::wire;

inline constexpr std::array format_fields{
    &wire::KernelFormat::id, &wire::KernelFormat::layout_version, &wire::KernelFormat::in_size,
    &wire::KernelFormat::out_size, &wire::KernelFormat::key_size};

class SocketFolder {
 public:
  SocketFolder() { REQUIRE(::mkdtemp(folder_.data()) != nullptr); }
  SocketFolder(const SocketFolder&) = delete;
  SocketFolder& operator=(const SocketFolder&) = delete;
  ~SocketFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string socket() const { return folder_ + "/gbpd.sock"; }

 private:
  std::string folder_ = "/tmp/gbp-test-XXXXXX";
};

class Server {
 public:
  static constexpr std::uint32_t max_batch = 16;

  // `alter` may change the services before any client comes.
  explicit Server(
      const std::string& socket, const daemon::Limits& limits = {}, std::size_t card_count = 1,
      std::chrono::milliseconds deadline = {},
      const std::function<void(daemon::Services&)>& alter = [](auto&) {})
      : services_{AllServices::on(cards_, {max_batch, deadline})},
        listeners_{{socket}, {}},
        acceptor_{listeners_,
                  services_,
                  limits,
                  {.call = {},
                   .metrics = [this] { return daemon::backend_metrics(users()); },
                   .each_second = [] { return true; }}} {
    for (std::size_t i = 0; i < card_count; ++i) cards_.add({}, {{&card.at(i)}});
    alter(services_);
    thread_ = std::jthread{[this] { acceptor_.run(stop_.get()); }};
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { ::eventfd_write(stop_.get(), 1); }

  template <class Op>
  [[nodiscard]] const daemon::Service& service() const {
    return *services_.at(wire::format_of<Op>);
  }

  [[nodiscard]] std::vector<daemon::BackendUser*> users() const {
    std::vector<daemon::BackendUser*> all;
    for (const auto& [format, service] : services_) all.push_back(service.get());
    return all;
  }

  std::array<FakeCard, 2> card;

 private:
  using AllServices =
      daemon::ServicesFor<x25519::Keygen, x25519::Derive, p256::Keygen,
                          p256::SignPrecomputedUnsafeIfCloned, p256::SignOnline, ed25519::Keygen,
                          ed25519::Sign, rsa::Private<2048>, mlkem::KeygenFromSeed<1024>,
                          mlkem::Encaps<1024>, mlkem::DecapsExpanded<1024>, mldsa::Sign<44>>;

  Cards<Gpu<QuickFakeRuntime>> cards_;
  daemon::Services services_;
  const daemon::Listeners listeners_;
  daemon::Acceptor acceptor_;
  const detail::Descriptor stop_{::eventfd(0, EFD_CLOEXEC)};
  std::jthread thread_;
};

// One that can be killed or stopped.
class ServerProcess {
 public:
  explicit ServerProcess(const std::string& socket, const daemon::Limits& limits = {})
      : pid_{::fork()} {
    if (pid_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      ::close_range(3, ~0U, 0);
      const Server server{socket, limits};
      for (;;) ::pause();
    }
    REQUIRE(eventually([&] { return Daemon{{socket}}.connect(); }));
  }
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  void stop() const {
    ::kill(pid_, SIGSTOP);
    ::waitpid(pid_, nullptr, WUNTRACED);
  }
  void resume() const { ::kill(pid_, SIGCONT); }

 private:
  const pid_t pid_;
};

// RFC 7748, section 6.1: Alice's private key and the base point, and her public key.
struct KnownExchange {
  x25519::Exchange request{detail::from_hex<x25519::PrivateKey>(
                               "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"),
                           {{9}}};
  x25519::SharedSecret answer = detail::from_hex<x25519::SharedSecret>(
      "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a");
};

// A well-behaved client.
struct Deriver : KnownExchange {
  explicit Deriver(const DaemonOptions& where, const Options& options = {})
      : daemon{where}, dispatcher{daemon, options} {}

  Status derive() {
    const auto secret = dispatcher.call(request);
    return secret && *secret != answer ? Status::wrong_result : secret.status();
  }
  bool comes_back() {
    return eventually([&] { return derive() == Status::ok; });
  }

  Daemon daemon;
  Dispatcher<x25519::Derive, Daemon> dispatcher;
};

}  // namespace gbp::test
