#include <gbp/reason.hpp>

#include <array>
#include <string_view>

#include "check.hpp"

using gbp::Reason;
using gbp::Status;

static_assert(count_from_zero(Reason::none, Reason::disabled, Reason::unsupported,
                              Reason::cannot_pause, Reason::light_load, Reason::starting,
                              Reason::overflow, Reason::out_of_stock, Reason::no_descriptor,
                              Reason::abandoned_jobs, Reason::no_device, Reason::forked,
                              Reason::no_memory, Reason::self_test, Reason::device_error,
                              Reason::wrong_result, Reason::deadline, Reason::shut_down));
static_assert(gbp::name_of(gbp::reason_for(Status::timed_out)) == "deadline");

int main() {
  constexpr auto names = std::to_array<std::string_view>(
      {"none", "disabled", "unsupported", "cannot_pause", "light_load", "starting", "overflow",
       "out_of_stock", "no_descriptor", "abandoned_jobs", "no_device", "forked", "no_memory",
       "self_test", "device_error", "wrong_result", "deadline", "shut_down"});
  for (std::size_t i = 0; i < names.size(); ++i) {
    CHECK(gbp::reason_names.at(i) == names[i] && name_of(static_cast<Reason>(i)) == names[i]);
  }
  for (const Status final :
       {Status::ok, Status::invalid_input, Status::bad_signature, Status::bad_tag}) {
    CHECK(reason_for(final) == Reason::none);
  }
  CHECK(reason_for(Status::pending) == Reason::starting);
  CHECK(reason_for(Status::queue_full) == Reason::overflow);
  CHECK(reason_for(Status::no_device) == Reason::no_device);
  return 0;
}
