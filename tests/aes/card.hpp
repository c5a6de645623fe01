// The card that GBP_TEST_BACKEND names: fake, cuda or hip.
#pragma once

#include <string>

#include "under_test.hpp"

namespace gbp::test::of_aes {

template <detail::Runtime R>
struct Card {
  explicit Card(R its_runtime) : runtime{its_runtime}, gpu{{}, its_runtime} {
    if (!gpu.start()) skip(std::string{gpu.last_error()});
  }

  R runtime;
  Gpu<R> gpu;
};

void on_the_card(const auto& test) {
  const std::string name = environment("GBP_TEST_BACKEND", "fake");
#ifdef GBP_WITH_CUDA
  if (name == "cuda") return test(Card<detail::CudaRuntime>{{}});
#endif
#ifdef GBP_WITH_HIP
  if (name == "hip") return test(Card<detail::HipRuntime>{{}});
#endif
  if (name != "fake") skip("built without this card");
  FakeCard card;
  test(Card<FakeRuntime>{{&card}});
}

}  // namespace gbp::test::of_aes
