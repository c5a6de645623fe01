// What a test can do to the device of the faulty module: see faulty_device.cpp.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gbp::test {

enum class Fault : std::uint8_t {
  none,
  no_driver,
  no_card,
  no_pinned_memory,
  slow_start,        // three seconds
  wrong_arithmetic,  // in every batch, so only for a device that has not opened
  failed_batches,
  no_hybrid,          // it declines X25519MLKEM768, as a daemon may
  one_wrong_rsa_key,  // a bit of an exponent flips, and the fault is over
  lost_batches,       // none returns until the fault is over
  blocked_driver,     // and neither does the call that launches one
};

extern "C" void gbp_test_inject(Fault injected);

// Providers that load from now on have the host back end as their secondary one, or none.
extern "C" void gbp_test_offer_secondary(bool offered);

// What the module's providers have allocated on the card.
extern "C" std::size_t gbp_test_card_bytes();

}  // namespace gbp::test
