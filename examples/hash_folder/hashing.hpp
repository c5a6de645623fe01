// Hashes files side by side in bounded memory, and reports them in order.
#pragma once

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <future>
#include <gbp/dispatcher.hpp>
#include <gbp/ops/sha.hpp>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "progress.hpp"

struct Sum {
  gbp::sha::Digest digest;
  int error = 0;  // an errno
};

// As for sha256sum, "-" is the standard input.
class File {
 public:
  explicit File(const std::string& path)
      : stream_{path == "-" ? stdin : std::fopen(path.c_str(), "rb")},
        error_{stream_ ? 0 : errno} {}

  // Fills `room`, unless the file ends or fails first.
  std::span<const std::uint8_t> read(std::span<std::uint8_t> room) {
    if (error_ != 0) return {};
    const std::size_t count = std::fread(room.data(), 1, room.size(), stream_.get());
    if (std::ferror(stream_.get()) != 0) error_ = errno;
    return room.first(count);
  }
  [[nodiscard]] int error() const { return error_; }

 private:
  struct Close {
    void operator()(std::FILE* stream) const {
      if (stream != stdin) static_cast<void>(std::fclose(stream));
    }
  };

  std::unique_ptr<std::FILE, Close> stream_;
  int error_;
};

template <class Backend>
class Hashing {
 public:
  using Report = std::function<void(const std::string& path, const Sum&)>;

  Hashing(Backend& backend, Progress& progress, Report report)
      : progress_{progress}, report_{std::move(report)}, dispatcher_{backend} {}

  // `error` is an errno if the path is known to be unreadable.
  void add(const std::string& path, int error) {
    while (is_full() || (!waiting_.empty() && is_ready(waiting_.front().sum, {}))) report_oldest();
    File file{path};
    const auto start = file.read(room_);
    if (error != 0 || file.error() != 0) {
      std::promise<Sum> failure;
      failure.set_value({.error = error != 0 ? error : file.error()});
      waiting_.push_back({path, failure.get_future()});
    } else if (start.size() < room_.size()) {
      waiting_.push_back({path, submit(start), start.size()});
      bytes_held_ += start.size();
    } else {
      std::vector bytes(start.begin(), start.end());
      auto sum =
          std::async(std::launch::async, &Hashing::stream, this, std::move(file), std::move(bytes));
      waiting_.push_back({path, std::move(sum), 0, true});
      ++threads_;
    }
    if (path == "-") finish();  // it may be named again
    progress_.draw();
  }

  void finish() {
    while (!waiting_.empty()) report_oldest();
  }

 private:
  static constexpr auto sha256 = gbp::sha::Hash::sha256;
  // A card is fast over many messages, but slower than a core over any one. So a file of this size
  // gets a thread, well before it reaches gbp::longest_message.
  static constexpr std::size_t large_file = std::size_t{1} << 20;
  static constexpr std::size_t most_files = 8192;
  static constexpr std::size_t most_bytes = std::size_t{64} << 20;

  struct Waiting {
    std::string path;
    std::future<Sum> sum;
    std::size_t bytes_held = 0;
    bool has_thread = false;
  };

  // The request takes a copy of the bytes.
  std::future<Sum> submit(std::span<const std::uint8_t> bytes) {
    const auto promise = std::make_shared<std::promise<Sum>>();
    const auto on_done = [this, promise,
                          size = bytes.size()](gbp::Result<gbp::sha::Digest> digest) {
      progress_.advance(size);
      if (digest) {
        promise->set_value({*digest});
      } else {
        promise->set_exception(std::make_exception_ptr(gbp::Error{digest.status()}));
      }
    };
    auto sum = promise->get_future();
    const auto ticket = dispatcher_.submit({bytes}, on_done);
    if (!ticket) throw gbp::Error{ticket.status()};
    return sum;
  }

  // On the file's own thread. `room` holds its start.
  Sum stream(File file, std::vector<std::uint8_t> room) {
    gbp::sha::Hasher<sha256> hasher;
    for (std::span<const std::uint8_t> piece = room; !piece.empty(); piece = file.read(room)) {
      hasher.update(piece);
      progress_.advance(piece.size());
    }
    return {hasher.digest(), file.error()};
  }

  [[nodiscard]] bool is_full() const {
    return waiting_.size() >= most_files || bytes_held_ >= most_bytes || threads_ >= most_threads_;
  }

  static bool is_ready(const std::future<Sum>& sum, std::chrono::milliseconds patience) {
    return sum.wait_for(patience) == std::future_status::ready;
  }

  void report_oldest() {
    Waiting& oldest = waiting_.front();
    while (!is_ready(oldest.sum, Progress::interval)) progress_.draw();
    report_(oldest.path, oldest.sum.get());
    bytes_held_ -= oldest.bytes_held;
    threads_ -= oldest.has_thread ? 1 : 0;
    waiting_.pop_front();
    progress_.draw();
  }

  Progress& progress_;
  const Report report_;
  const unsigned most_threads_ = std::clamp(std::thread::hardware_concurrency(), 2U, 64U);
  std::vector<std::uint8_t> room_ = std::vector<std::uint8_t>(large_file);
  std::deque<Waiting> waiting_;
  std::size_t bytes_held_ = 0;
  unsigned threads_ = 0;
  gbp::Dispatcher<gbp::sha::Compute<sha256>, Backend> dispatcher_;
};
