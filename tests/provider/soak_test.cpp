// Mixed handshakes for GBP_TEST_SECONDS, while the card fails in turn and clients hang up.

#include <malloc.h>

#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <vector>

#include "faulty_fixture.hpp"
#include "support/rsa.hpp"

namespace gbp::test {
namespace {

struct Soaking : WithFaults {
  using Seconds = std::chrono::duration<double>;

  const bool on_card = backend != "host";
  const std::array<Library, 2> libraries{load_with("auto"), load_with("always")};
  const support::Key rsa_key = import_key(unmodified, support::seeded_rsa_numbers(2048));
  const support::Key ed25519_key = evp::generate(unmodified, "ED25519");
  const Library clients = load({{"GBP_BACKEND", "none"}});  // which have ML-KEM under any OpenSSL
  std::atomic<std::uint64_t> handshakes{0};
  std::size_t faults = 0;

  [[nodiscard]] Library load_with(const char* offload) const {
    return load_faulty(
        {{"GBP_OFFLOAD", offload}, {"GBP_DEADLINE", "500ms"}, {"GBP_MAX_ABANDONED", "1000000"}});
  }

  // Throws if a handshake fails or an answer is wrong.
  void serve(const Library& library, const std::atomic<bool>& stop) {
    const std::array sites{Site{library, clients, certificate_key},
                           Site{library, clients, rsa_key, "P-256"},
                           Site{library, clients, certificate_key, "X25519MLKEM768"},
                           Site{library, clients, ed25519_key}};
    const support::KeyContext context = exchange(library);
    for (std::size_t round = 0; !stop; ++round) {
      const Site& site = sites.at(round % sites.size());
      const Waking waking = round % 3 == 0 ? Waking::callback : Waking::descriptor;
      const std::size_t count = on_card ? 128 : 4;
      site.shake_hands(count, waking);
      handshakes += count;
      if (round % 7 == 0) std::ignore = site.abandon(waking);
      Job job{[&] { wrong += support::derive(context) == secret ? 0 : 1; }};
      while (job.run()) support::require(readable(job.descriptor(), 60000), "a job was not woken");
    }
  }

  void run_for(Seconds time) {
    constexpr std::array all{Fault::failed_batches, Fault::lost_batches, Fault::one_wrong_rsa_key,
                             Fault::blocked_driver, Fault::no_pinned_memory};
    const Seconds period{on_card ? 6 : 2};
    std::atomic<bool> stop{false};
    std::vector<std::future<void>> threads(on_card ? 10 : 2);
    for (std::size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::async(std::launch::async, [&, i] { serve(libraries.at(i % 2), stop); });
    }
    for (Seconds spent{}; spent < time; spent += period) {
      std::this_thread::sleep_for(period / 6);
      inject(all.at(faults++ % all.size()));
      std::this_thread::sleep_for(std::chrono::milliseconds{800});
      inject(Fault::none);
      std::this_thread::sleep_for(period * 5 / 6 - std::chrono::milliseconds{800});
    }
    // Load decides how many channels are open. A last fault closes them, so that what remains can
    // be compared between runs.
    inject(Fault::failed_batches);
    std::this_thread::sleep_for(std::chrono::milliseconds{800});
    stop = true;
    for (auto& thread : threads) CHECK_NOTHROW(thread.get());
    inject(Fault::none);
  }

  struct Footprint {
    std::ptrdiff_t descriptors;
    off_t secret;
    std::size_t card;
    std::size_t heap;
    std::uint64_t abandoned;
    std::uint64_t offloaded;
  };

  [[nodiscard]] Footprint footprint() const {
    // The secondary workers' channels close meanwhile.
    if (on_card) std::this_thread::sleep_for(std::chrono::seconds{6});
    const auto heap = ::mallinfo2();
    Footprint now{
        open_descriptors(), secret_memory(), card_bytes(), heap.uordblks + heap.hblkhd, 0, 0};
    if (!on_card) now.heap -= now.card;  // which is where a fake card's memory lies
    for (const Library& library : libraries) {
      now.abandoned += library.metric("gbp_abandoned_jobs_total");
      for (const char* operation :
           {"x25519_derive", "p256_ecdh", "x25519mlkem768_encaps", "rsa2048_private"}) {
        now.offloaded += library.count(operation, "backend");
      }
    }
    MESSAGE(handshakes.load(), " handshakes, ", now.offloaded, " operations offloaded, ", faults,
            " faults, ", now.abandoned, " jobs abandoned; ", now.descriptors, " descriptors, ",
            now.secret >> 10, " KiB of gbp's pages, ", now.card >> 10, " KiB on the card, ",
            now.heap >> 10, " KiB of heap");
    return now;
  }

  std::atomic<int> wrong{0};
};

TEST_CASE_FIXTURE(Soaking, "faults and abandoned jobs cost no handshake, memory or descriptor" *
                               doctest::test_suite("soak")) {
  const Seconds time{std::stod(environment("GBP_TEST_SECONDS", "10"))};
  run_for(time / 5);
  const Footprint early = footprint();
  run_for(time * 4 / 5);
  const Footprint late = footprint();

  CHECK(wrong == 0);
  CHECK(late.offloaded > early.offloaded);
  CHECK(late.abandoned > early.abandoned);
  CHECK(late.descriptors == early.descriptors);
  // A fault closes an operation's channels, and load decides how many of them open again.
  CHECK(late.secret <= early.secret + early.secret / 10 + (8 << 20));
  CHECK(late.card <= early.card + early.card / 10 + (32U << 20));
  // OpenSSL leaks an abandoned job's stack, and what the handshake held.
  CHECK(late.heap <= early.heap + (late.abandoned - early.abandoned) * (64U << 10) + (4U << 20));
}

}  // namespace
}  // namespace gbp::test
