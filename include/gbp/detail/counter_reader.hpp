// Reads another process's counter pages, and trusts nothing in them.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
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

inline bool has_plain_name(const CounterFormat::Row& row) {
  if (row.operation.front() == '\0' || row.operation.back() != '\0') return false;
  return std::string_view{row.operation.data()}.find_first_not_of(
             "abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

inline void read_counter_page(const std::filesystem::path& link, std::int64_t pid,
                              std::vector<CounterFormat::Row>& rows) {
  constexpr std::size_t most_rows = 1024;
  const Descriptor file{::open(link.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)};
  off_t offset = 0;
  const auto read = [&](auto& record) {
    const ssize_t size = ::pread(file.get(), &record, sizeof record, offset);
    offset += size;
    return size == sizeof record;
  };
  CounterFormat::Header header{};
  if (!file || !read(header) || header.magic != CounterFormat::magic || header.pid != pid) return;
  for (CounterFormat::Row row{}; rows.size() < most_rows && read(row) && has_plain_name(row);) {
    rows.push_back(row);
  }
}

// Every row that the process publishes. Sets `error` if its descriptors cannot be listed.
inline std::vector<CounterFormat::Row> read_counters(int pid, std::error_code& error) {
  namespace fs = std::filesystem;
  const fs::path process = fs::path{"/proc"} / std::to_string(pid);
  const std::string wanted = std::string{"/memfd:"} + CounterFormat::file_name + " (deleted)";
  std::vector<fs::path> pages;  // opened afterwards: in our own process, that changes the listing
  for (fs::directory_iterator entry{process / "fd", error}; !error && entry != end(entry);
       entry.increment(error)) {
    std::error_code closed_meanwhile;
    if (fs::read_symlink(entry->path(), closed_meanwhile) == wanted) pages.push_back(entry->path());
  }
  std::vector<CounterFormat::Row> rows;
  for (const fs::path& page : pages) read_counter_page(page, own_pid(process, pid), rows);
  return rows;
}

}  // namespace gbp::detail
