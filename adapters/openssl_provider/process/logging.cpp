#include "process/logging.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/private_descriptor.hpp"
#include "process/program.hpp"
#include "support/standard_error.hpp"

namespace gbp::provider {
namespace {

using detail::FileId;
using detail::LogLine;

// The file that descriptor 2 was when the provider loaded. No file has inode zero.
constinit std::atomic<dev_t> log_device{0};
constinit std::atomic<ino_t> log_inode{0};

// gbp writes to the socket itself. syslog(3) would share the program's name and options, wait for a
// busy logger, and keep a descriptor that the program may close and reuse.
void log_to_syslog(LogLine line) noexcept {
  std::array<char, 96> header{};
  static_cast<void>(std::snprintf(header.data(), header.size(),
                                  "<%d>%.48s[%d]: ", LOG_DAEMON | LOG_WARNING,
                                  program_invocation_short_name, ::getpid()));
  line.front() = detail::log_piece(header.data());
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = _PATH_LOG};
  msghdr message{};
  message.msg_name = &address;
  message.msg_namelen = sizeof address;
  message.msg_iov = line.data();
  message.msg_iovlen = line.size() - 1;  // Leave out the newline.
  const detail::Descriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  if (socket) ::sendmsg(socket.get(), &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Whether whoever started the program says that descriptor 2 is a log, as systemd and gbp do.
bool is_declared_a_log() noexcept {
  const auto id = support::standard_error_id();
  const auto names_it = [&](const char* variable) {
    const char* const value = ::secure_getenv(variable);
    return value != nullptr && id[0] != '\0' && std::string_view{value} == id.data();
  };
  return names_it("JOURNAL_STREAM") || names_it(support::standard_error_variable);
}

// A program that closed descriptor 2 before it first used OpenSSL may have its own data there, so
// gbp writes to a file only on a sign that it is a log. The openssl command is safe, because it
// loads its providers before it opens anything.
bool looks_like_a_log() noexcept {
  struct stat about{};
  // An inherited descriptor cannot be close-on-exec, so the program opened any that is.
  if (::fcntl(STDERR_FILENO, F_GETFD) != 0 || ::fstat(STDERR_FILENO, &about) != 0) return false;
  if (!S_ISREG(about.st_mode)) return S_ISFIFO(about.st_mode) || ::isatty(STDERR_FILENO) == 1;
  return FileId::of(STDOUT_FILENO) == FileId::of(STDERR_FILENO) || program_is_named("openssl");
}

void log_where_harmless(LogLine line) noexcept {
  const bool is_unchanged = FileId::of(STDERR_FILENO) == FileId{log_device, log_inode};
  if (is_declared_a_log() || (is_unchanged && looks_like_a_log())) {
    detail::log_to_stderr(line);
  } else {
    log_to_syslog(line);
  }
}

detail::LogSink sink_for(LogChoice choice) noexcept {
  switch (choice) {
    case LogChoice::automatic: return &log_where_harmless;
    case LogChoice::standard_error: return &detail::log_to_stderr;
    case LogChoice::syslog: return &log_to_syslog;
    case LogChoice::none: break;
  }
  return [](LogLine /*line*/) noexcept {};
}

}  // namespace

void set_log_destination(LogChoice choice) noexcept {
  const FileId id = FileId::of(STDERR_FILENO).value_or(FileId{0, 0});
  log_device = id.device;
  log_inode = id.inode;
  detail::log_sink = sink_for(choice);
}

}  // namespace gbp::provider
