// Does what hardened and old-fashioned programs do. Its first argument names the habit, and it
// exits with zero if it came to no harm.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <deque>
#include <fstream>
#include <latch>
#include <map>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "work.hpp"

namespace host {
namespace {

using Arguments = std::span<char* const>;

void load_openssl() { OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, nullptr); }

void close_descriptors(Arguments /*none*/) {
  work_until_offloaded();
  std::vector<int> own(80);
  {
    Exchanges from_before;
    from_before.finish();
    ::close_range(3, ~0U, 0);
    for (std::size_t i = 0; i < own.size(); i += 2) {
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, &own[i]);
    }
    for (const int socket : own) insist(::write(socket, "x", 1) == 1, "writing");
    for (int i = 0; i < 20; ++i) from_before.finish();
  }
  work_until_offloaded();
  for (const int socket : own) {
    std::array<char, 16> bytes{};
    insist(::read(socket, bytes.data(), bytes.size()) == 1, "just my own byte on my socket");
    insist(::read(socket, bytes.data(), bytes.size()) < 0 && errno == EAGAIN, "an open socket");
  }
}

// A later wait context gets the number that an earlier one had.
void close_a_wait_descriptor(Arguments /*none*/) {
  work_until_offloaded();
  std::optional<Exchanges> earlier{std::in_place};
  earlier->get_descriptor();
  const int number = earlier->descriptor();
  ::close(number);
  Exchanges later;
  later.get_descriptor();
  insist(later.descriptor() == number, "the same number");
  earlier.reset();
  insist(::fcntl(number, F_GETFD) >= 0, "an open descriptor");
}

void close_standard_descriptors(Arguments /*none*/) {
  ::close_range(0, 2, 0);
  work_until_offloaded();
  Exchanges lasting;
  lasting.finish();
  // A driver's are filled while it opens a channel.
  const auto are_closed = [] {
    return ::fcntl(0, F_GETFD) + ::fcntl(1, F_GETFD) + ::fcntl(2, F_GETFD) == -3;
  };
  insist(work_until(60, are_closed), "closed descriptors");
}

// Its last thread is not the main one, and takes longer than gbp does to look.
void end_with_pthread_exit(Arguments root) {
  work_until_offloaded();
  std::thread{[] { ::pthread_exit(nullptr); }}.join();  // loads the unwinder while it can be found
  if (!root.empty()) insist(::chroot(root[0]) == 0, "chroot");
  insist(std::atexit([] { std::puts("exit handler"); }) == 0, "atexit");
  std::thread{[] {
    ::usleep(2'500'000);
    exchange_keys();
    std::puts("last thread");
  }}.detach();
  ::pthread_exit(nullptr);
}

// With a cancellation pending, the thread must get as far as its own test for it.
void cancel_a_thread(Arguments /*none*/) {
  work_until_offloaded();
  static int done = 0;
  std::thread{[] {
    exchange_keys();
    ::pthread_cancel(::pthread_self());
    for (; done < 200; ++done) {
      exchange_keys();
      for (Exchanges job; job.step();) ::sched_yield();
    }
    ::pthread_testcancel();
    done = 0;
  }}.join();
  insist(done == 200, "the cancellation");
}

// A plug-in's constructor uses OpenSSL, while another thread makes the requests that start gbp.
void load_a_plugin(Arguments path) {
  static std::latch is_loading{1};
  exchange_keys();
  const std::jthread other{[] {
    is_loading.wait();
    work_until_offloaded();
  }};
  const auto in_constructor = [](int /*signal*/) {
    is_loading.count_down();
    ::sleep(1);  // NOLINT(concurrency-mt-unsafe): by then the other thread waits for the loader
    exchange_keys();
  };
  insist(std::signal(SIGUSR1, in_constructor) != SIG_ERR, "a handler");
  ::alarm(90);  // which ends a deadlock
  insist(::dlopen(path[0], RTLD_NOW) != nullptr, "my plug-in");
}

void use_a_small_stack(Arguments kibibytes) {
  static const std::array keys{EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"),
                               EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                               EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048})};
  pthread_attr_t small;
  ::pthread_attr_init(&small);
  insist(::pthread_attr_setstacksize(&small, std::stoul(kibibytes[0]) << 10) == 0,
         "a stack's size");
  ::pthread_setattr_default_np(&small);
  // With AVX-512, unmodified OpenSSL overflows 16 KiB when it signs with RSA.
  const std::size_t usable_keys = keys.size() - (std::stoul(kibibytes[0]) <= 16 ? 1 : 0);
  std::thread{[&] {
    for (int i = 0; i < 50; ++i) exchange_keys();
    for (EVP_PKEY* key : std::span{keys}.first(usable_keys)) sign_with(key);
  }}.join();
}

void lock_memory(Arguments /*none*/) {
  load_openssl();
  insist(::mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "mlockall");
  work_until_offloaded();
  std::ifstream status{"/proc/self/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmRSS:")) std::puts(line.c_str());
  }
}

// It needs so many mebibytes of its own, after gbp has had time to take what it wants.
void allocate_late(Arguments mebibytes) {
  work_for_a_second();
  const std::size_t size = std::stoul(mebibytes[0]) << 20;
  insist(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
             MAP_FAILED,
         "my own memory");
  insist(::open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0, "my own descriptor");
}

void pause_many_jobs(Arguments /*none*/) {
  work_until_offloaded();
  std::deque<Exchanges> jobs(1200);
  int paused = 0;
  for (Exchanges& job : jobs) paused += job.step() ? 1 : 0;
  for (Exchanges& job : jobs) job.finish();
  std::printf("%d\n", paused);
}

// For this thread and those that it starts, any system call but those with these numbers has the
// effect `otherwise`.
void install_filter(Arguments allowed, unsigned otherwise) {
  std::vector<sock_filter> rules{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const char* number : allowed) {
    rules.push_back(
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<unsigned>(std::stoul(number)), 0, 1));
    rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, otherwise));
  const sock_fprog filter{static_cast<unsigned short>(rules.size()), rules.data()};
  insist(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
             ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
         "the filter");
}

void refuse_system_calls(Arguments allowed) {
  load_openssl();
  install_filter(allowed, SECCOMP_RET_ERRNO | EPERM);
  work_for_a_second();
}

// One thread is pinned to a core.
void filter_system_calls(Arguments allowed) {
  cpu_set_t one{};
  CPU_SET(static_cast<unsigned>(::sched_getcpu()), &one);
  std::thread{[&] {
    insist(::sched_setaffinity(0, sizeof one, &one) == 0, "one core");
    install_filter(allowed, SECCOMP_RET_KILL_PROCESS);
    work_until_offloaded();
    Exchanges{}.step();  // which abandons it
    work_until(2, [] { return false; });
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): the other thread only waits
  }}.join();
}

// Puts a file of its own on descriptor 2, before or after OpenSSL has loaded its providers.
void reuse_standard_error(Arguments path_and_time) {
  if (std::string{path_and_time[1]} == "after") load_openssl();
  ::close(STDERR_FILENO);
  // NOLINTNEXTLINE(android-cloexec-open): as an old program opens it
  insist(::open(path_and_time[0], O_WRONLY | O_CREAT | O_APPEND, 0600) == STDERR_FILENO, "my file");
  work_for_a_second();
}

void enter_chroot(Arguments root) {
  load_openssl();
  insist(::chroot(root[0]) == 0, "chroot");
  work_for_a_second();
}

}  // namespace
}  // namespace host

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): pthread_exit unwinds it
  using namespace host;
  const std::map<std::string, void (*)(Arguments)> habits{
      {"work", [](Arguments /*none*/) { work_for_a_second(); }},
      {"offload", [](Arguments /*none*/) { work_until_offloaded(); }},
      {"close-descriptors", &close_descriptors},
      {"close-one", &close_a_wait_descriptor},
      {"close-standard", &close_standard_descriptors},
      {"pthread-exit", &end_with_pthread_exit},
      {"cancel", &cancel_a_thread},
      {"plugin", &load_a_plugin},
      {"small-stack", &use_a_small_stack},
      {"lock-memory", &lock_memory},
      {"allocate", &allocate_late},
      {"many-jobs", &pause_many_jobs},
      {"filter", &filter_system_calls},
      {"refuse", &refuse_system_calls},
      {"reuse-stderr", &reuse_standard_error},
      {"chroot", &enter_chroot},
  };
  const Arguments arguments{argv, static_cast<std::size_t>(argc)};
  habits.at(arguments[1])(arguments.subspan(2));
}
