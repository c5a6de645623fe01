// A library for LD_PRELOAD that makes a program's Nth step in writing a file go wrong.
//
// GBP_TEST_FAULT is "kill N", which kills the process before that step, or "full N", which fails it
// as a full disk does. Each step's name is also added to the file that GBP_TEST_STEPS names.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

std::atomic<long> steps{0};

template <class Function>
auto step(const char* name, Function* /*own*/, auto... arguments) {
  const std::string line = std::string{name} + "\n";
  const int log = ::open(::secure_getenv("GBP_TEST_STEPS"), O_WRONLY | O_CREAT | O_APPEND, 0600);
  ::syscall(SYS_write, log, line.data(), line.size());
  ::close(log);

  const char* const fault = ::secure_getenv("GBP_TEST_FAULT");
  const bool is_due = ++steps == std::strtol(fault + 5, nullptr, 10);
  if (is_due && std::string_view{fault}.starts_with("kill")) ::kill(::getpid(), SIGKILL);
  errno = ENOSPC;
  return is_due ? -1 : reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name))(arguments...);
}

// Whether it is a file that only its owner may use, unlike a pipe or a log.
bool is_private_file(int descriptor) {
  struct stat about{};
  return ::fstat(descriptor, &about) == 0 && about.st_mode == (S_IFREG | 0600);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" {
int mkostemp(char* name, int flags) { return step("mkostemp", &mkostemp, name, flags); }
int fsync(int descriptor) { return step("fsync", &fsync, descriptor); }
int rename(const char* from, const char* to) noexcept { return step("rename", &rename, from, to); }
int link(const char* from, const char* to) noexcept { return step("link", &link, from, to); }

// It writes only a part, so that a file takes several steps.
ssize_t write(int descriptor, const void* bytes, size_t size) {
  if (!is_private_file(descriptor)) return ::syscall(SYS_write, descriptor, bytes, size);
  return step("write", &write, descriptor, bytes, size > 400 ? 400 : size);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
