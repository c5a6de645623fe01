// Reads another process's counter pages, and trusts nothing in them.
#pragma once

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "gbp/detail/metrics/counter_page.hpp"
#include "gbp/detail/os/private_descriptor.hpp"

namespace gbp::detail {

// The process's number in its own, innermost, pid namespace.
inline std::int64_t own_pid(const std::filesystem::path& process, std::int64_t our_view) {
  std::ifstream status{process / "status"};
  for (std::string line; std::getline(status, line);) {
    if (!line.starts_with("NSpid:")) continue;
    std::istringstream numbers{line.substr(line.find(':') + 1)};
    for (std::int64_t number = 0; numbers >> number;) our_view = number;
  }
  return our_view;
}

inline bool is_valid_name(const CounterFormat::Name& name) {
  return name.front() != '\0' && name.back() == '\0' &&
         std::string_view{name.data()}.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
             std::string_view::npos;
}

// Any process can hold any number of files with the counters' name, so reading has these limits.
inline constexpr std::size_t most_counter_pages = 64;  // of a process
inline constexpr std::size_t most_counter_rows = 1024;

struct CounterCopy {
  CounterFormat::Header header{};
  std::vector<CounterFormat::Name> names;
  std::vector<CounterFormat::Row> rows;
  CounterFormat::Note note{};
};

// The process can put another file under the same number at any time, and merely opening a device
// can act on it. So the link is first resolved without opening what it leads to.
inline Descriptor open_memory_file(const std::filesystem::path& link) {
  const Descriptor place{::open(link.c_str(), O_PATH | O_CLOEXEC)};
  const std::string own_link = "/proc/thread-self/fd/" + std::to_string(place.get());
  std::error_code error;
  struct stat about{};
  struct statfs file_system{};
  // The name is checked first, because a file system in user space could make the other two calls
  // hang.
  if (!std::filesystem::read_symlink(own_link, error).native().starts_with("/memfd:") ||
      ::fstatfs(place.get(), &file_system) != 0 || file_system.f_type != TMPFS_MAGIC ||
      ::fstat(place.get(), &about) != 0 || !S_ISREG(about.st_mode)) {
    return Descriptor{};
  }
  return Descriptor{::open(own_link.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
}

// Empty unless the file is a complete page that the process `pid` made, or any if there is no
// `pid`.
inline std::optional<CounterCopy> read_counter_page(int file, std::optional<std::int64_t> pid) {
  off_t offset = 0;
  const auto read = [&]<class Record>(Record* records, std::size_t count) {
    const ssize_t size = ::pread(file, records, count * sizeof(Record), offset);
    offset += size;
    return size == static_cast<ssize_t>(count * sizeof(Record));
  };
  CounterFormat::Header header{};
  if (!read(&header, 1) || header.magic != CounterFormat::magic ||
      header.pid != pid.value_or(header.pid) || header.operations > most_counter_rows) {
    return std::nullopt;
  }
  CounterCopy copy{header, std::vector<CounterFormat::Name>(header.operations),
                   std::vector<CounterFormat::Row>(header.operations)};
  const bool whole = read(copy.names.data(), copy.names.size()) &&
                     read(copy.rows.data(), copy.rows.size()) &&
                     std::ranges::all_of(copy.names, &is_valid_name);
  read(&copy.note, 1);
  copy.note.back() = '\0';
  return whole ? std::optional{std::move(copy)} : std::nullopt;
}

// Calls take(copy) for each page that the process publishes, once however many descriptors it has
// for that page. Sets `error` if its descriptors cannot be listed or read.
void read_counters(int pid, std::error_code& error, auto take) {
  namespace fs = std::filesystem;
  const fs::path process = fs::path{"/proc"} / std::to_string(pid);
  const std::string wanted = std::string{"/memfd:"} + CounterFormat::file_name + " (deleted)";
  std::vector<fs::path> links;  // opened afterwards: in our own process, that changes the listing
  for (fs::directory_iterator entry{process / "fd", error};
       !error && entry != end(entry) && links.size() < most_counter_pages; entry.increment(error)) {
    std::error_code failure;  // usually, the descriptor has been closed meanwhile
    if (fs::read_symlink(entry->path(), failure) == wanted) links.push_back(entry->path());
    if (failure == std::errc::permission_denied) {
      error = failure;
      return;
    }
  }
  if (links.empty()) return;
  const std::int64_t its_own_pid = own_pid(process, pid);
  std::vector<std::optional<FileId>> seen;
  for (const fs::path& link : links) {
    const Descriptor file = open_memory_file(link);
    const auto id = FileId::of(file.get());
    if (!id || std::ranges::count(seen, id) != 0) continue;
    seen.push_back(id);
    if (auto copy = read_counter_page(file.get(), its_own_pid)) take(*copy);
  }
}

}  // namespace gbp::detail
