#include "service/server_backend.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include "service/operation_service.hpp"

namespace gbp::daemon {
namespace {

using registry::BackendKind;

ServiceOptions service_options(const registry::CpuBatchLimits& cpu) {
  // The deadline makes a card that hangs drop out. Clients keep a shorter one themselves.
  if (cpu.items == 0) return {.deadline = std::chrono::seconds{5}};
  // On the CPU there are few streams, so that requests gather into full batches. A client may
  // queue four batches, so that a full one is always waiting.
  const unsigned cores = detail::usable_cores();
  return {.max_batch = std::min(cpu.items, cpu.items_per_core * cores),
          .streams = 2,
          .least_batch = cpu.simd_width,
          .batches_in_share = 4,
          .slow_batch = cpu.simd_width * cores};
}

std::string why_not_started(const registry::DynamicBackend& backend) {
  std::string why{backend.last_error()};
  if (backend.kind() == BackendKind::none) return why;
  return (backend.kind() == BackendKind::card ? "no usable card: " : "no usable device: ") + why;
}

}  // namespace

ServerBackend::ServerBackend(registry::BackendChoice choice, const std::vector<int>& devices,
                             bool is_optional) {
  const registry::BackendChoice chosen = registry::resolve(choice);
  if (is_optional && choice == registry::BackendChoice::automatic && !is_present(chosen)) return;
  backend = registry::make_backend(
      chosen, {.devices = devices, .library_folder = GBP_LIBRARIES_FROM_PROGRAM});
  options = service_options(registry::entry_of(chosen).cpu);
  services = detail::ShippedOperations::Apply<ServicesFor>::on(*backend, options);
}

std::string ServerBackend::start() const {
  if (!backend) throw std::runtime_error{"no back end is present"};
  if (!backend->start()) throw std::runtime_error{why_not_started(*backend)};
  return backend->name();
}

}  // namespace gbp::daemon
