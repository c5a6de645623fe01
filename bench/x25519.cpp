#include "support/x25519.hpp"

#include <openssl/rand.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "dispatch_trials.hpp"
#include "kernel_trial.hpp"

namespace gbp::bench {
namespace {

using namespace std::chrono_literals;
using x25519::Derive;
using x25519::Keygen;

template <class T>
void randomise(std::span<T> objects) {
  verify(RAND_bytes(reinterpret_cast<unsigned char*>(objects.data()),
                    static_cast<int>(objects.size_bytes())) == 1,
         "no randomness");
}

// Whether `right` holds for about 512 of the indices below `count`, spread evenly.
bool sample_holds(std::size_t count, auto right) {
  for (std::size_t i = 0; i < count; i += count / 512 + 1) {
    if (!right(i)) return false;
  }
  return true;
}

// The expected responses are the back end's own, of which OpenSSL confirms a sample.
const Workload<Derive>& derivations(Machine& machine) {
  static const Workload<Derive> workload = [&] {
    const std::size_t count = machine.has_card ? 1U << 21 : 512;
    Workload<Derive> made{std::vector<Derive::Request>(count),
                          std::vector<Derive::Response>(count)};
    randomise(std::span{made.requests});
    std::vector<Status> statuses(count);
    Dispatcher<Derive, Machine::Backend> dispatcher{machine.backend};
    verify(dispatcher.run(made.requests, made.expected, statuses) == Status::ok,
           "the back end failed");
    const support::Library stock;
    const auto agrees = [&](std::size_t i) {
      return support::derive(stock, made.requests[i]) == made.expected[i];
    };
    verify(sample_holds(count, agrees), "OpenSSL disagrees");
    return made;
  }();
  return workload;
}

#ifdef GBP_WITH_CUDA
void add_kernels(Machine& machine) {
  add("kernel/x25519_derive/cuda", 5, [&] {
    const auto& work = derivations(machine);
    return kernel_trial<Derive::Kernel>(
        machine.cuda, work.requests, [&](const auto& secrets) { return secrets == work.expected; });
  });
  add("kernel/x25519_keygen/cuda", 5, [&] {
    std::vector<Draw> draws(std::size_t{1} << 21);
    randomise(std::span{draws});
    return kernel_trial<Keygen::Kernel>(machine.cuda, draws, [](const auto& pairs) {
      const support::Library stock;
      return sample_holds(pairs.size(), [&](std::size_t i) {
        return support::is_pair(stock, pairs[i].private_key, pairs[i].public_key);
      });
    });
  });
}
#endif

void add_dispatchers(Machine& machine) {
  const std::string row = "/x25519_derive/" + machine.backend_name();
  const int iterations = machine.has_card ? 5 : 1;
  add("bulk" + row, iterations, [&] { return bulk_trial(machine, derivations(machine)); });
  for (const unsigned threads : {1U, 4U, 8U}) {
    add("request" + row + "/callers:" + std::to_string(threads), iterations,
        [&, threads] { return request_trial(machine, derivations(machine), threads); });
  }
  // The longer a core has slept, the slower it wakes and the colder its caches.
  for (const std::chrono::microseconds idle : {200us, 2000us}) {
    const std::string after = row + "/idle_us:" + std::to_string(idle.count());
    add("latency" + after, 20 * iterations,
        [&, idle] { return latency_trial(machine, derivations(machine), 256, idle); });
    add("lone" + after, 20 * iterations,
        [&, idle] { return latency_trial(machine, derivations(machine), 1, idle); });
  }
}

// With no settings, OpenSSL on its own.
void add_evp(const std::string& name, const support::Library::Settings& settings, unsigned threads,
             unsigned jobs) {
  const std::string load = "/callers:" + std::to_string(threads) + "/jobs:" + std::to_string(jobs);
  add(name + load, 1, [=]() -> Trial {
    const auto library = settings.empty() ? std::make_shared<support::Library>()
                                          : std::make_shared<support::Library>(settings);
    return [=] {
      return support::measure({threads, jobs, std::chrono::milliseconds{300}},
                              support::x25519_derive_steps(*library));
    };
  });
}

void add_provider(const Machine& machine) {
  const std::string row = "/x25519_derive/" + machine.backend_name();
  const support::Library::Settings offloaded{
      {"GBP_BACKEND", machine.backend_name()}, {"GBP_OFFLOAD", "always"}, {"GBP_FALLBACK", "no"}};
  const unsigned cores = support::all_cores();
  for (const unsigned jobs : {640U, 768U, 1024U}) {
    add_evp("evp1" + row, offloaded, 1, machine.has_card ? jobs : jobs / 32);
  }
  for (const unsigned callers : std::set{cores - cores / 4, cores}) {  // the workers need cores too
    add_evp("evp" + row, offloaded, callers, machine.has_card ? 1024 : 32);
  }
  add_evp("openssl1/x25519_derive", {}, 1, 0);
  add_evp("openssl/x25519_derive", {}, cores, 0);
}

}  // namespace

void add_x25519(Machine& machine) {
#ifdef GBP_WITH_CUDA
  if (machine.has_card) add_kernels(machine);
#endif
  add_dispatchers(machine);
  add_provider(machine);
}

}  // namespace gbp::bench
