// Measures how much of an asynchronous job's 32 KiB of stack a call would take.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tls.hpp"

namespace gbp::test {

// Measures by painting the stack first.
class StackGauge {
 public:
  // Measures on the thread's own stack, where an overflow does no harm.
  [[nodiscard, gnu::noinline]] static std::size_t depth_of(auto body,
                                                           std::size_t most = 128U << 10) {
    sweep(true, most);
    [&]() __attribute__((noinline)) { body(); }();
    return sweep(false, most);
  }

  // Measures in a job, where a request takes the path that pauses.
  [[nodiscard]] static std::size_t depth_in_job(auto body) {
    std::size_t depth = 0;
    Job job{[&] { depth = depth_of(body, 30U << 10); }};
    finish(job);
    return depth;
  }

 private:
  [[gnu::noinline, gnu::no_sanitize_address]] static std::size_t sweep(bool paint,
                                                                       std::size_t size) {
    constexpr std::uint8_t colour = 0xa5;
    auto* const below = static_cast<volatile std::uint8_t*>(__builtin_alloca(size));
    std::size_t untouched = 0;
    for (std::size_t i = 0; paint && i < size; ++i) below[i] = colour;
    while (untouched < size && below[untouched] == colour) ++untouched;
    return size - untouched;
  }
};

// The deepest that the client and the server go in a whole handshake.
inline std::pair<std::size_t, std::size_t> stack_depths(const Library& library,
                                                        const Library& unmodified,
                                                        const Terms& terms) {
  const Connection client{SSL_new(context_for(library, unmodified, terms).get())};
  const Connection server{SSL_new(context_for(library, unmodified, terms).get())};
  BIO* near = nullptr;
  BIO* far = nullptr;
  BIO_new_bio_pair(&near, 0, &far, 0);
  SSL_set_bio(client.get(), near, near);
  SSL_set_bio(server.get(), far, far);
  for (SSL* end : {client.get(), server.get()})
    REQUIRE(SSL_set1_groups_list(end, terms.groups) == 1);

  std::pair<std::size_t, std::size_t> deepest;
  for (int flight = 0; flight < 3; ++flight) {
    deepest.first =
        std::max(deepest.first, StackGauge::depth_of([&] { SSL_connect(client.get()); }));
    deepest.second =
        std::max(deepest.second, StackGauge::depth_of([&] { SSL_accept(server.get()); }));
  }
  CHECK(SSL_is_init_finished(server.get()) == 1);
  return deepest;
}

#ifdef GBP_ADDRESS_SANITIZER
inline constexpr std::size_t stack_limit = 32U << 10;  // its frames are larger
#else
inline constexpr std::size_t stack_limit = 24U << 10;
#endif

}  // namespace gbp::test
