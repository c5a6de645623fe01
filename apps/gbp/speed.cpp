// `gbp speed`: measures each operation through EVP, with unmodified OpenSSL and with the provider.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "commands.hpp"
#include "gbp/ops/detail/facts.hpp"
#include "registry/backend_table.hpp"
#include "support/handshake_cost.hpp"
#include "support/keys.hpp"
#include "support/steps.hpp"

namespace gbp::cli {
namespace {

using registry::BackendChoice;
using support::Library;

constexpr unsigned most_sleeping_jobs = 64;

// Loads the provider on a back end. Null if that does not start; the provider has then said why.
std::unique_ptr<Library> start(const std::string& backend) {
  Library::Settings settings{{"GBP_BACKEND", backend},
                             {"GBP_OFFLOAD", "always"},
                             {"GBP_FALLBACK", "yes"},
                             {"GBP_DEADLINE", "60s"}};
  // Switch every family on, or both columns would measure OpenSSL for those that are off.
  for (const std::string_view family : detail::family_names) {
    std::string variable = "GBP_";
    for (const char c : family) variable += static_cast<char>(std::toupper(c));
    settings[variable] = "yes";
  }
  auto library = std::make_unique<Library>(settings);
  support::generate(support::key_generator(*library));
  return library->parameter("backend") == "none" ? nullptr : std::move(library);
}

// Null, with no message, where the build or the machine lacks the back end.
std::unique_ptr<Library> start_if_present(BackendChoice choice) {
  return registry::is_present(choice) ? start(std::string{registry::entry_of(choice).name})
                                      : nullptr;
}

// If the back end that `auto` takes does not start, this measures one on the CPU instead.
std::unique_ptr<Library> start_best(std::string backend, std::ostream& notes) {
  if (backend.empty()) {
    const char* configured = ::secure_getenv("GBP_BACKEND");
    backend = configured != nullptr && *configured != '\0' ? configured : "auto";
  }
  auto library = start(backend);
  if (!library && backend == "auto") library = start_if_present(BackendChoice::multibuffer);
  if (!library && backend == "auto") {
    notes << "No GPU is available, so this measures the host back end. That runs the GPU's code\n"
             "on the CPU, for testing, and is slower than OpenSSL.\n\n";
    library = start_if_present(BackendChoice::host);
  }
  if (!library) throw std::runtime_error{"there is nothing to measure with backend = " + backend};
  return library;
}

struct Row {
  std::string_view operation;
  double openssl = 0;          // operations a second
  double gbp = 0;              // zero if the back end lacks the operation
  double multibuffer = 0;      // likewise
  unsigned break_even = 0;     // the fewest jobs on each thread that match OpenSSL; zero if none do
  double openssl_latency = 0;  // in microseconds, of one request at a time
  double gbp_latency = 0;
};

// A server's CPU time for a whole handshake, in microseconds.
struct HandshakeRow {
  std::string_view key;
  double openssl = 0;
  double gbp = 0;
};

struct Findings {
  std::string backend;
  unsigned threads = 0;
  unsigned jobs = 0;
  bool openssl_has_mlkem = false;
  bool beside_multibuffer = false;
  std::vector<Row> rows;
  std::vector<HandshakeRow> handshakes;
};

// Each job that sleeps takes a descriptor.
void raise_descriptor_limit() noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// The same load with jobs that sleep on descriptors, because spinning callers would take the cores
// that the multi-buffer back end needs. More jobs than these would only queue.
support::Load sleeping(support::Load load) {
  load.jobs = std::min(load.jobs, most_sleeping_jobs);
  load.by_descriptor = true;
  return load;
}

// Operations a second on the back end, or zero if it lacks the operation. With `break_even`, it
// also finds the fewest jobs that reach the rate `openssl`.
double rate_on(const Library& offloaded, const support::Steps& steps, const support::Load& load,
               double openssl = 0, unsigned* break_even = nullptr) {
  const support::MakeStep make_step = steps.in(offloaded);
  const auto rate = [&](unsigned jobs, double share_of_time) {
    const support::Load part{load.threads, jobs, load.duration * share_of_time, load.by_descriptor};
    return support::measure(part, make_step).rate();
  };
  rate(load.jobs, 0.2);  // opens the channels
  const std::string labels = "{op=\"" + std::string{steps.operation} + R"(",reason="unsupported"})";
  if (offloaded.metric("gbp_cpu_operations_total" + labels) != 0) return 0;
  const double full = rate(load.jobs, 1);
  if (break_even != nullptr && full >= openssl) {
    unsigned jobs = 1;
    while (jobs < load.jobs && rate(jobs, 0.2) < openssl) jobs *= 2;
    *break_even = std::min(jobs, load.jobs);
  }
  if (offloaded.count(steps.operation, "cpu") != 0) {
    throw std::runtime_error{"the back end failed during the measurement"};
  }
  return full;
}

// The provider has its default settings, so it offloads only what pays, as it would in a server.
std::vector<HandshakeRow> measure_handshakes(const Findings& found, double seconds) {
  const std::string backend = found.backend.substr(0, found.backend.find(' '));
  const Library openssl;
  const Library with_gbp{{{"GBP_BACKEND", backend}, {"GBP_OFFLOAD", "auto"}}};
  const auto connections = static_cast<std::size_t>(std::clamp(256 * seconds, 4.0, 256.0));
  const support::HandshakeLoad load{
      "X25519",    support::Waking::descriptor,
      false,       found.threads,
      connections, static_cast<int>(std::clamp(4 * seconds, 1.0, 100.0))};
  const support::Key rsa{EVP_PKEY_Q_keygen(openssl.get(), nullptr, "RSA", std::size_t{2048})};
  const support::Key ecdsa = support::generate(support::key_generator(openssl, "EC", "P-256"));
  const auto measure = [&](std::string_view name, const support::Key& key) {
    handshake_cost(with_gbp, openssl, key, load);  // opens the back end
    return HandshakeRow{name, 1e6 * handshake_cost(openssl, openssl, key, load),
                        1e6 * handshake_cost(with_gbp, openssl, key, load)};
  };
  return {measure("RSA-2048", rsa), measure("ECDSA P-256", ecdsa)};
}

// Formats a number, or gives `absent` if it is zero.
std::string figure(double value, int decimals, const char* absent) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return value == 0 ? absent : text.str();
}

// On a terminal, each line replaces the last.
void show_progress(const std::string& line) {
  if (::isatty(STDERR_FILENO) == 1) {
    std::cerr << "\r\033[K" << line << std::flush;
  } else if (!line.empty()) {
    std::cerr << line << '\n';
  }
}

void print_table(const Findings& found) {
  std::cout << "Back end: " << found.backend << '\n'
            << "OpenSSL:  " << OpenSSL_version(OPENSSL_VERSION) << '\n'
            << "Load:     " << found.threads << (found.threads == 1 ? " thread" : " threads")
            << " through EVP; with gbp, " << found.jobs << " asynchronous jobs on each\n\n";
  using Text = const std::string&;
  const auto line = [&](std::string_view name, Text openssl, Text peer, Text gbp, Text ratio,
                        Text jobs, Text openssl_latency, Text gbp_latency) {
    std::cout << std::left << std::setw(22) << name << std::right << std::setw(14) << openssl;
    if (found.beside_multibuffer) std::cout << std::setw(15) << peer;
    std::cout << std::setw(14) << gbp << std::setw(10) << ratio << std::setw(12) << jobs
              << std::setw(12) << openssl_latency << std::setw(9) << gbp_latency << '\n';
  };
  line("operation", "OpenSSL/s", "multibuffer/s", "gbp/s", "ratio", "break-even", "OpenSSL us",
       "gbp us");
  for (const Row& row : found.rows) {
    line(row.operation, figure(row.openssl, 0, "-"), figure(row.multibuffer, 0, "-"),
         figure(row.gbp, 0, "-"), figure(row.gbp / row.openssl, 2, "-"),
         figure(row.break_even, 0, row.gbp == 0 ? "-" : "never"),
         figure(row.openssl_latency, 0, "-"), figure(row.gbp_latency, 0, "-"));
  }
  std::cout << "\nBreak-even is the fewest jobs on each thread, in powers of two, with which the\n"
               "back end matches OpenSSL. Keys are made ahead, and need no jobs. The last two\n"
               "columns are the latency of one request at a time, in microseconds.\n";
  if (!found.openssl_has_mlkem) {
    std::cout << "This OpenSSL has no ML-KEM, so for that its column is gbp's CPU path.\n";
  }
  std::cout << "\nA server's CPU time for a whole TLS 1.3 handshake with X25519, in memory:\n";
  for (const HandshakeRow& row : found.handshakes) {
    std::cout << "  with " << std::left << std::setw(12) << row.key << std::right << std::setw(6)
              << figure(row.openssl, 0, "-") << " us unmodified," << std::setw(6)
              << figure(row.gbp, 0, "-") << " us with gbp: a gain of "
              << figure(row.openssl / row.gbp, 2, "-") << '\n';
  }
  std::cout << "Sockets add to both times, so a real server gains less."
            << (found.backend == "daemon" ? " gbpd's own time is left out.\n" : "\n");
}

void print_json(const Findings& found) {
  std::cout << std::fixed << std::setprecision(1) << std::boolalpha
            << "{\n  \"backend\": " << std::quoted(found.backend)
            << ",\n  \"openssl\": " << std::quoted(OpenSSL_version(OPENSSL_VERSION))
            << ",\n  \"stock_has_mlkem\": " << found.openssl_has_mlkem
            << ",\n  \"threads\": " << found.threads << ",\n  \"jobs\": " << found.jobs
            << ",\n  \"operations\": [";
  for (const Row& row : found.rows) {
    std::cout << (&row == found.rows.data() ? "\n" : ",\n")
              << "    {\"name\": " << std::quoted(row.operation)
              << ", \"stock_per_second\": " << row.openssl
              << ", \"gbp_per_second\": " << figure(row.gbp, 1, "null")
              << ", \"multibuffer_per_second\": " << figure(row.multibuffer, 1, "null")
              << ", \"break_even_jobs\": " << figure(row.break_even, 0, "null")
              << ", \"stock_latency_us\": " << row.openssl_latency
              << ", \"gbp_latency_us\": " << figure(row.gbp_latency, 1, "null") << '}';
  }
  std::cout << "\n  ],\n  \"handshakes\": [";
  for (const HandshakeRow& row : found.handshakes) {
    std::cout << (&row == found.handshakes.data() ? "\n" : ",\n")
              << "    {\"key\": " << std::quoted(row.key) << ", \"stock_cpu_us\": " << row.openssl
              << ", \"gbp_cpu_us\": " << row.gbp << '}';
  }
  std::cout << "\n  ]\n}\n";
}

}  // namespace

int speed(const SpeedOptions& options) {
  raise_descriptor_limit();
  const Library openssl;
  const auto kem_on_cpu = support::cpu_library();
  const auto offloaded = start_best(options.backend, options.json ? std::cerr : std::cout);
  Findings found{offloaded->parameter("backend"),
                 options.threads != 0 ? options.threads : support::all_cores(), options.jobs,
                 support::has_mlkem(openssl)};
  const bool on_host = found.backend.starts_with("host");
  const bool on_multibuffer = found.backend == "multibuffer";
  if (on_multibuffer) found.jobs = std::min(found.jobs, most_sleeping_jobs);
  const auto peer =
      on_host || on_multibuffer ? nullptr : start_if_present(BackendChoice::multibuffer);
  found.beside_multibuffer = peer != nullptr;
  const auto all = support::all_steps();
  for (const support::Steps& steps : all) {
    show_progress(std::to_string(found.rows.size() + 1) + " of " + std::to_string(all.size()) +
                  ": " + std::string{steps.operation});
    const unsigned jobs = steps.slow && on_host ? std::min(options.jobs, 2U) : options.jobs;
    const support::Load load{found.threads, jobs, std::chrono::duration<double>{options.seconds}};
    Row& row = found.rows.emplace_back(Row{steps.operation});
    const Library& baseline = steps.is_kem ? *kem_on_cpu : openssl;
    row.openssl = support::measure({load.threads, 0, load.duration}, steps.in(baseline)).rate();
    row.gbp = rate_on(*offloaded, steps, on_multibuffer ? sleeping(load) : load, row.openssl,
                      &row.break_even);
    if (peer) row.multibuffer = rate_on(*peer, steps, sleeping(load));
    const auto latency_in = [&](const Library& library) {
      return 1e6 / support::measure({1, 0, load.duration / 10}, steps.in(library)).rate();
    };
    row.openssl_latency = latency_in(baseline);
    if (row.gbp != 0) row.gbp_latency = latency_in(*offloaded);
  }
  show_progress("whole handshakes");
  found.handshakes = measure_handshakes(found, options.seconds);
  show_progress("");
  (options.json ? print_json : print_table)(found);
  return 0;
}

}  // namespace gbp::cli
