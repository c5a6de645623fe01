// A progress bar on standard error, if that is a terminal.
#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>

class Progress {
 public:
  static constexpr std::chrono::milliseconds interval{100};

  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  [[nodiscard]] bool is_shown() const { return is_shown_; }

  void expect(const std::string& path) {
    std::error_code unknown;
    const std::uintmax_t size = std::filesystem::file_size(path, unknown);
    all_bytes_ += unknown ? 0 : size;
    ++all_files_;
    draw();
  }

  // Any thread may call this one.
  void advance(std::size_t bytes) { bytes_ += bytes; }

  // Makes way for the file's line, if that goes to the terminal too.
  void finish_file(bool on_standard_error) {
    ++files_;
    if (on_standard_error || shares_terminal_) erase();
  }

  void draw() {
    if (!is_shown_ || std::chrono::steady_clock::now() < due_) return;
    due_ = std::chrono::steady_clock::now() + interval;
    // Opening a file costs about as much as hashing a page of it.
    const std::uintmax_t done = bytes_ + 4096 * files_;
    const std::uintmax_t all = all_bytes_ + 4096 * all_files_;
    const std::uintmax_t percent = done >= all ? 100 : 100 * done / all;
    std::string bar(25, '-');
    std::fill_n(bar.begin(), percent / 4, '#');
    const std::string line = '[' + bar + "] " + std::to_string(percent) + "%  " +
                             std::to_string(files_) + '/' + std::to_string(all_files_) +
                             " files  " + std::to_string(bytes_ >> 20) + '/' +
                             std::to_string(all_bytes_ >> 20) + " MiB";
    std::cerr << '\r' + line.substr(0, columns() - 1) + "\033[K";
    is_drawn_ = true;
  }

 private:
  static std::size_t columns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
  }

  void erase() {
    if (is_drawn_) std::cerr << "\r\033[K";
    is_drawn_ = false;
  }

  const bool is_shown_ = ::isatty(STDERR_FILENO) == 1;
  const bool shares_terminal_ = ::isatty(STDOUT_FILENO) == 1;
  std::atomic<std::uintmax_t> bytes_{0};
  std::uintmax_t files_ = 0;
  std::uintmax_t all_bytes_ = 0;
  std::uintmax_t all_files_ = 0;
  std::chrono::steady_clock::time_point due_;
  bool is_drawn_ = false;
};
