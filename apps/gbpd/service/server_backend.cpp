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

ServerBackend start_backend(registry::BackendChoice choice, const std::vector<int>& devices) {
  choice = registry::resolve(choice);
  auto backend = registry::make_backend(
      choice, {.devices = devices, .library_folder = GBP_LIBRARIES_FROM_PROGRAM});
  if (!backend->start()) throw std::runtime_error{why_not_started(*backend)};
  const ServiceOptions options = service_options(registry::entry_of(choice).cpu);
  Services services = detail::ShippedOperations::Apply<ServicesFor>::on(*backend, options);
  return {backend->name(), std::move(backend), std::move(services)};
}

}  // namespace gbp::daemon
