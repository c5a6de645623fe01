#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "gbp/report.hpp"

namespace gbp {
namespace detail {

class PrometheusText {
 public:
  explicit PrometheusText(std::span<const Report> reports) noexcept : reports_{reports} {}

  // The lines of one metric are written together, by write(operation) for each of every report.
  void metric(std::string_view name, std::string_view type, std::string_view help, auto write) {
    begin(name, type, help);
    for (const Report& report : reports_) {
      pid_ = report.pid;
      for (const Report::Operation& operation : report.operations) {
        fault_ = report.fault_of(operation);
        operation_ = label("op", operation.name);
        write(operation);
      }
    }
  }

  // Of the operation that is being written.
  [[nodiscard]] Reason fault() const noexcept { return fault_; }

  void abandoned_jobs() {
    begin("gbp_abandoned_jobs_total", "counter", "Paused jobs that were never resumed.");
    operation_.clear();
    for (const Report& report : reports_) {
      pid_ = report.pid;
      line({}, std::to_string(report.abandoned_jobs));
    }
  }

  // Nothing if it is empty. `show` writes a value in the metric's unit.
  void histogram(const Report::Histogram& values, std::string (*show)(std::uint64_t)) {
    if (values.counts == Report::Histogram{}.counts) return;
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < values.counts.size(); ++i) {
      count += values.counts[i];
      const bool last = i + 1 == values.counts.size();
      line(label("le", last ? "+Inf" : show(std::uint64_t{1} << i)), std::to_string(count),
           "_bucket");
    }
    line({}, show(values.sum), "_sum");
    line({}, std::to_string(count), "_count");
  }

  void line(const std::string& own_label, const std::string& value, std::string_view suffix = {}) {
    std::string labels = operation_ + own_label;
    if (pid_ != 0) labels += label("pid", std::to_string(pid_));
    text_.append(name_).append(suffix);
    if (!labels.empty()) text_.append("{").append(labels, 1).append("}");
    text_.append(" ").append(value).append("\n");
  }

  static std::string label(std::string_view name, std::string_view value) {
    std::string text = std::string{","}.append(name).append("=\"");
    for (const char c : value) {
      if (c == '"' || c == '\\' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    return text += '"';
  }

  static std::string plain(std::uint64_t number) { return std::to_string(number); }

  // Without floating point, whose text depends on the locale.
  static std::string millionths(std::uint64_t number) {
    constexpr std::uint64_t million = 1'000'000;
    return plain(number / million) + "." + plain(million + number % million).substr(1);
  }

  [[nodiscard]] std::string take() noexcept { return std::move(text_); }

  void begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text_.append("# HELP ").append(name).append(" ").append(help).append("\n");
    text_.append("# TYPE ").append(name).append(" ").append(type).append("\n");
  }

 private:
  std::span<const Report> reports_;
  std::string text_;
  std::string_view name_;
  std::string operation_;
  Reason fault_ = Reason::none;
  int pid_ = 0;
};

}  // namespace detail

// In Prometheus's text format. docs/settings.md describes the metrics.
[[nodiscard]] inline std::string to_prometheus(std::span<const Report> reports) {
  using Text = detail::PrometheusText;
  using Operation = const Report::Operation&;
  Text text{reports};
  text.metric("gbp_operations_total", "counter", "Operations served, by the path that served them.",
              [&](Operation op) {
                constexpr std::array paths{"backend", "stock", "cpu"};
                for (std::size_t i = 0; i < paths.size(); ++i) {
                  text.line(Text::label("path", paths[i]), Text::plain(op.by_path[i]));
                }
              });
  text.metric("gbp_cpu_operations_total", "counter", "Operations on the CPU, by the reason.",
              [&](Operation op) {
                for (std::size_t i = 0; i < reason_names.size(); ++i) {
                  if (op.by_reason[i] == 0) continue;
                  text.line(Text::label("reason", reason_names[i]), Text::plain(op.by_reason[i]));
                }
              });
  text.metric("gbp_batch_size", "histogram", "Items in a batch.",
              [&](Operation op) { text.histogram(op.batch_items, &Text::plain); });
  text.metric("gbp_batch_latency_seconds", "histogram", "Time from a batch's launch to its result.",
              [&](Operation op) { text.histogram(op.batch_microseconds, &Text::millionths); });
  text.metric("gbp_stock_level", "gauge", "Precomputed keys or nonces at hand.", [&](Operation op) {
    if (op.stock) text.line({}, Text::plain(*op.stock));
  });
  text.metric("gbp_device_healthy", "gauge", "Whether the back end serves, or else its fault.",
              [&](Operation op) {
                if (op.health == Status::pending || op.health == Status::unsupported) return;
                text.line(Text::label("fault", name_of(text.fault())),
                          op.health == Status::ok && text.fault() == Reason::none ? "1" : "0");
              });
  text.abandoned_jobs();
  return text.take();
}

}  // namespace gbp
