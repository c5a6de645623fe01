// Each GBP_MISUSE_... macro spoils the facts of a served operation. With none, this compiles.

#include "gbp/ops/detail/facts.hpp"

namespace {

using namespace gbp::detail;

struct First {
  static constexpr Facts facts{{1, 1}, Family::rsa, {}, small_records(), false, Secrets::none};
};

struct Second {
#ifndef GBP_MISUSE_NO_FACTS
  static constexpr Facts facts{
#if defined(GBP_MISUSE_SAME_ID)
      .wire = {.id = 1, .layout_version = 2},
#elif defined(GBP_MISUSE_NO_ID)
      .wire = {.layout_version = 1},
#elif defined(GBP_MISUSE_NO_LAYOUT)
      .wire = {.id = 2},
#elif !defined(GBP_MISUSE_NO_WIRE)
      .wire = {.id = 2, .layout_version = 1},
#endif
#ifndef GBP_MISUSE_NO_FAMILY
      .families = Family::p256,
#endif
#ifndef GBP_MISUSE_NO_COST
      .cpu_cost = std::chrono::microseconds{35},
#endif
#if defined(GBP_MISUSE_NO_STOCK)
      .tuning = {.max_batch = 64, .arena_bytes = 0, .cpu_batch_per_core = 8},
#elif !defined(GBP_MISUSE_NO_TUNING)
      .tuning = small_records(),
#endif
#ifndef GBP_MISUSE_NO_RANDOMNESS
      .is_randomised = false,
#endif
#ifndef GBP_MISUSE_NO_SECRETS
      .secrets = Secrets::whole_request,
#endif
  };
#endif
};

static_assert(ServedList<First, Second>::facts.size() == 2);

}  // namespace
