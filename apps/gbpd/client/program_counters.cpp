#include "client/program_counters.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "gbp/ops/detail/builtin.hpp"
#include "gbp/prometheus.hpp"

namespace gbp::daemon {
namespace {

using Text = detail::PrometheusText;

// A client chooses its own name, so the number of series needs a bound.
constexpr std::size_t most_programs = 64;

constexpr const char* operations_metric = "gbp_operations_total";
constexpr const char* reasons_metric = "gbp_cpu_operations_total";
constexpr const char* abandoned_metric = "gbp_abandoned_jobs_total";
constexpr const char* saved_metric = "gbp_cpu_saved_seconds_total";

// A label's value must be UTF-8, and the kernel may cut a name in the middle of a character.
std::string program_of(pid_t pid) {
  std::ifstream file{"/proc/" + std::to_string(pid) + "/comm"};
  std::string name;
  std::getline(file, name, '\0');
  if (name.ends_with('\n')) name.pop_back();
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return name.empty() ? "unknown" : name;
}

}  // namespace

// A client can write anything in its page, so only the names of built-in operations are taken.
ProgramCounters::Counts ProgramCounters::read(const Process& process) {
  constexpr std::array paths{"backend", "stock", "cpu"};
  const std::string program = Text::label("program", process.program);
  const Report report = Report::gbp_of_file(process.page.get());
  Counts counts{{{abandoned_metric, program}, report.abandoned_jobs}};
  for (const Report::Operation& operation : report.operations) {
    const auto cost = detail::cpu_cost_of(operation.name);
    if (!cost || operation.by_path == decltype(operation.by_path){}) continue;
    const auto labels = [&](const char* name, std::string_view value) {
      return Text::label("op", operation.name).append(Text::label(name, value)).append(program);
    };
    for (std::size_t i = 0; i < paths.size(); ++i) {
      counts[{operations_metric, labels("path", paths.at(i))}] = operation.by_path.at(i);
    }
    for (std::size_t i = 0; i < reason_names.size(); ++i) {
      if (operation.by_reason.at(i) == 0) continue;
      counts[{reasons_metric, labels("reason", reason_names.at(i))}] = operation.by_reason.at(i);
    }
    counts[{saved_metric, program}] +=
        (operation.count(Path::backend) + operation.count(Path::stock)) *
        static_cast<std::uint64_t>(cost->count());
  }
  return counts;
}

void ProgramCounters::collect(Process& process) const {
  for (const auto& [series, count] : read(process)) {
    std::uint64_t& counted = process.counted[series];
    totals_[series] += std::max(count, counted) - counted;
    counted = std::max(count, counted);
  }
}

std::shared_ptr<void> ProgramCounters::follow(pid_t pid, detail::Descriptor page) {
  // Only a file in memory has seals, and reading one cannot hang.
  if (::fcntl(page.get(), F_GET_SEALS) < 0) return nullptr;
  std::string program = program_of(pid);
  const std::lock_guard lock{mutex_};
  if (programs_.size() >= most_programs && !programs_.contains(program)) program = "other";
  programs_.insert(program);

  // An earlier session, perhaps with an earlier daemon, has reported what is there already.
  Process process{std::move(program), std::move(page), {}};
  process.counted = read(process);
  const auto place = processes_.insert(processes_.end(), std::move(process));
  return {&*place, [this, place](Process* /*same*/) {
            const std::lock_guard again{mutex_};
            collect(*place);
            processes_.erase(place);
          }};
}

std::string ProgramCounters::metrics() const {
  const std::lock_guard lock{mutex_};
  for (Process& process : processes_) collect(process);
  Text text{{}};
  for (const auto& [metric, help] :
       {std::pair{operations_metric, "Operations served, by the path that served them."},
        {reasons_metric, "Operations on the CPU, by the reason."},
        {abandoned_metric, "Paused jobs that were never resumed."},
        {saved_metric, "About what the offloaded operations would have taken on a core."}}) {
    text.begin(metric, "counter", help);
    for (const auto& [series, count] : totals_) {
      if (series.first != metric) continue;
      text.line(series.second,
                series.first == saved_metric ? Text::millionths(count) : Text::plain(count));
    }
  }
  return text.take();
}

}  // namespace gbp::daemon
