// Reads another process's counter pages, and trusts nothing in them.
#pragma once

#include <fcntl.h>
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

#include "gbp/detail/counter_page.hpp"
#include "gbp/detail/descriptor.hpp"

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

inline bool is_plain(const CounterFormat::Name& name) {
  return name.front() != '\0' && name.back() == '\0' &&
         std::string_view{name.data()}.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
             std::string_view::npos;
}

struct CounterCopy {
  std::uint64_t abandoned_jobs = 0;
  std::vector<CounterFormat::Name> names;
  std::vector<CounterFormat::Row> rows;
};

// Nothing unless it is a whole page of that process.
inline std::optional<CounterCopy> read_counter_page(const std::filesystem::path& link,
                                                    std::int64_t pid) {
  constexpr std::size_t most_rows = 1024;
  const Descriptor file{::open(link.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)};
  off_t offset = 0;
  const auto read = [&]<class Record>(Record* records, std::size_t count) {
    const ssize_t size = ::pread(file.get(), records, count * sizeof(Record), offset);
    offset += size;
    return size == static_cast<ssize_t>(count * sizeof(Record));
  };
  CounterFormat::Header header{};
  if (!file || !read(&header, 1) || header.magic != CounterFormat::magic || header.pid != pid ||
      header.operations > most_rows) {
    return std::nullopt;
  }
  CounterCopy copy{header.abandoned_jobs, std::vector<CounterFormat::Name>(header.operations),
                   std::vector<CounterFormat::Row>(header.operations)};
  const bool whole = read(copy.names.data(), copy.names.size()) &&
                     read(copy.rows.data(), copy.rows.size()) &&
                     std::ranges::all_of(copy.names, &is_plain);
  return whole ? std::optional{std::move(copy)} : std::nullopt;
}

// Every page that the process publishes. Sets `error` if its descriptors cannot be listed.
inline std::vector<CounterCopy> read_counters(int pid, std::error_code& error) {
  namespace fs = std::filesystem;
  const fs::path process = fs::path{"/proc"} / std::to_string(pid);
  const std::string wanted = std::string{"/memfd:"} + CounterFormat::file_name + " (deleted)";
  std::vector<fs::path> pages;  // opened afterwards: in our own process, that changes the listing
  for (fs::directory_iterator entry{process / "fd", error}; !error && entry != end(entry);
       entry.increment(error)) {
    std::error_code closed_meanwhile;
    if (fs::read_symlink(entry->path(), closed_meanwhile) == wanted) pages.push_back(entry->path());
  }
  std::vector<CounterCopy> copies;
  for (const fs::path& page : pages) {
    if (auto copy = read_counter_page(page, own_pid(process, pid))) {
      copies.push_back(std::move(*copy));
    }
  }
  return copies;
}

}  // namespace gbp::detail
