#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "backend_choice.hpp"

namespace gbp::openssl {
namespace detail {

BackendChoice::BackendChoice(std::string_view wanted) {
  std::vector<std::string_view> candidates;
  if (wanted != "auto") candidates.push_back(wanted);
  for (const registry::BackendEntry& entry : registry::backend_table) {
    if (entry.is_automatic && entry.name != wanted) candidates.push_back(entry.name);
  }

  std::string passed_over;
  for (const std::string_view candidate : candidates) {
    if (candidate == Cpu::name) break;
    const std::string reason = try_to_take(candidate);
    if (accelerator) break;
    passed_over.append("; not ").append(candidate).append(": ").append(reason);
  }
  is_named = name == wanted;
  description = (accelerator ? accelerator->name() : std::string{name}) + passed_over;
}

std::string BackendChoice::try_to_take(std::string_view candidate) {
  const registry::BackendChoice choice = registry::choice_named(candidate);
  registry::BackendOptions options;
  if (const char* const socket = ::secure_getenv("GBP_SOCKET");
      socket != nullptr && *socket != '\0' && choice == registry::BackendChoice::daemon) {
    options.daemon.socket = socket;
  }
  auto backend = registry::make_backend(choice, options);
  // Starting a vendor's runtime is slow even where its driver is missing.
  if (backend->kind() == registry::BackendKind::card && !registry::is_present(choice)) {
    return "its driver is not installed";
  }
  if (!backend->start()) return std::string{backend->last_error()};
  accelerator = std::move(backend);
  name = candidate;
  return {};
}

}  // namespace detail

namespace {

// Returns the same name, in storage that lasts.
std::string_view known_name(std::string_view wanted) {
  std::string choices{Cpu::name};
  if (wanted == Cpu::name) return Cpu::name;
  for (const std::string_view name : registry::backend_names) {
    if (name == registry::entry_of(registry::BackendChoice::none).name) continue;
    if (name == wanted) return name;
    choices.append(", ").append(name);
  }
  throw std::invalid_argument{"gbp: there is no back end \"" + std::string{wanted} +
                              "\"; choose one of " + choices};
}

}  // namespace

AutoBackend::AutoBackend(std::string_view wanted) : wanted_{known_name(wanted)} {}
AutoBackend::~AutoBackend() = default;

const detail::BackendChoice& AutoBackend::choice() const { return choice_.get(wanted_); }
std::string_view AutoBackend::name() const { return choice().name; }
std::string_view AutoBackend::description() const { return choice().description; }

Result<std::unique_ptr<Channel>> AutoBackend::open_chosen(std::size_t kernel,
                                                          const ChannelOptions& wanted) const {
  const auto& accelerator = choice().accelerator;
  if (!accelerator) return Status::unsupported;
  return accelerator->open(kernel, wanted);
}

}  // namespace gbp::openssl
