// `gbp doctor`: checks the OpenSSL configuration, and then tries a handshake on the back end.

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "check_configuration.hpp"
#include "commands.hpp"
#include "support/config_file.hpp"
#include "support/keys.hpp"
#include "support/tls.hpp"

namespace gbp::cli {
namespace {

using support::Library;

// A phrase from the provider's error messages, and the advice to give for it. The first row whose
// phrase is in the message is used.
struct Diagnosis {
  std::string_view symptom;
  std::string_view subject;
  std::string_view cure;
};
constexpr auto diagnoses = std::to_array<Diagnosis>({
    {"gbpd is not listening", "daemon",
     "start gbpd, with --socket naming the same path as `socket`"},
    {"does not admit", "daemon", "add this user to the group that gbpd's --group names"},
    {"is not trusted", "daemon", "if that is your gbpd, set `daemon_user` to the user it runs as"},
    {"another version", "daemon", "restart gbpd from the same release as this provider"},
    {"gbpd", "daemon", "read gbpd's log, and see what `gbp stats` says of it"},
    {"this build has no", "back end", "choose another `backend`, or build gbp with this one"},
    {"AVX-512", "back end", "choose another `backend`"},
    {"libgbp_hip", "driver",
     "install ROCm's libamdhip64, and libgbp_hip beside gbp's module folder"},
    {"no AMD card", "card", "see that `rocminfo` lists it, and that this user may open /dev/kfd"},
    {"no NVIDIA driver", "driver", "install NVIDIA's driver; a container needs it passed in"},
    {"driver version", "driver", "install a newer NVIDIA driver, or build gbp with an older CUDA"},
    {"device ordinal", "card", "set `devices` to cards that `nvidia-smi -L` lists"},
    {"no usable device", "card",
     "see that `nvidia-smi -L` lists it, that CUDA_VISIBLE_DEVICES does not hide it, and that this "
     "user may open /dev/nvidia*"},
    {"pinned_memory", "memory", "raise `pinned_memory`"},
    {"memory", "memory", "free some on the host or the card, or raise `ulimit -l`"},
    {"known-answer", "card", "it computes wrongly: take it out of `devices`, and have it checked"},
    {"the device failed", "card", "look for Xid messages in `dmesg`, and reset the card"},
    {"", "handshake", "switch algorithms off one by one to find which fails, and report it"},
});

void check_version(Checklist& checklist) {
  if (OPENSSL_version_major() == OPENSSL_VERSION_MAJOR) {
    Checklist::pass("OpenSSL", OpenSSL_version(OPENSSL_VERSION));
  } else {
    checklist.fail("OpenSSL",
                   std::string{OpenSSL_version(OPENSSL_VERSION)} +
                       ", but gbp was built for " OPENSSL_VERSION_STR,
                   "build gbp with this version's headers");
  }
}

// Runs one handshake, and returns how many of the server's operations left the CPU. Throws
// std::runtime_error.
std::uint64_t try_handshake(const Library& library, const char* group, const support::Key& key,
                            const Library& reference) {
  const auto server = support::server_context(library, reference, key, group);
  const auto client = support::client_context(reference, group);
  support::Connection connection{client.get(), server.get(), support::Waking::descriptor};
  try {
    support::shake_hands(std::array{&connection});
  } catch (const std::runtime_error&) {
    // libssl's own error has hidden the provider's, so ask for that without libssl.
    for (const auto& [type, curve] :
         {std::array<const char*, 2>{"X25519", nullptr}, {"EC", "P-256"}}) {
      support::require(support::generate(support::key_generator(library, type, curve)) != nullptr,
                       "the back end does not work");
    }
    throw;
  }
  support::require(connection.transfer(100), "no data came through");
  std::uint64_t offloaded = 0;
  for (const char* operation : {"x25519_keygen", "x25519_derive", "p256_sign"}) {
    offloaded += library.count(operation, "backend") + library.count(operation, "stock");
  }
  return offloaded;
}

void check_handshake(const Library& library, Checklist& checklist) try {
  const Library reference;
  const support::Key key = support::generate(support::key_generator(reference, "EC", "P-256"));
  const std::uint64_t offloaded = try_handshake(library, "X25519", key, reference);
  const std::string backend = library.parameter("backend");
  if (backend.starts_with("host")) {
    checklist.fail("back end", "host is for tests, and slower than OpenSSL",
                   "set `backend = auto`");
  } else if (offloaded != 0) {
    Checklist::pass(backend.ends_with(')') ? "driver and card" : "back end", backend);
  }
  Checklist::pass("handshake", "TLS 1.3 with X25519 and ECDSA; " + std::to_string(offloaded) +
                                   " of the server's 3 operations left the CPU");
} catch (const std::runtime_error& error) {
  const std::string_view what = error.what();
  const Diagnosis& diagnosis = *std::ranges::find_if(
      diagnoses, [&](const Diagnosis& one) { return what.find(one.symptom) != std::string::npos; });
  checklist.fail(diagnosis.subject, what, diagnosis.cure);
}

// Checks that the settings allow offloading at all. The handshake cannot show that, because it
// forces offloading on.
void check_offloading_is_on(const Library& library, Checklist& checklist) {
  const auto generator = support::key_generator(library);
  support::generate(generator);
  if (library.metric(R"(gbp_cpu_operations_total{op="x25519_keygen",reason="disabled"})") != 0) {
    checklist.fail("settings", "offload = never or backend = none keeps all work on the CPU",
                   "set both to auto");
  }
  ERR_clear_error();
}

}  // namespace

int doctor() {
  Checklist checklist;
  check_version(checklist);
  const std::string path = support::ConfigFile::default_path();
  // The handshake uses X25519 and P-256, so they are switched on even if the site has them off.
  const Library::Settings enabled{
      {"GBP_X25519", "yes"}, {"GBP_P256", "yes"}, {"GBP_FALLBACK", "no"}};
  Library::Settings forced = enabled;
  forced["GBP_OFFLOAD"] = "always";
  try {
    if (check_configuration(path, checklist)) {
      check_offloading_is_on(Library::configured_by(path, enabled), checklist);
      check_handshake(Library::configured_by(path, forced), checklist);
    } else if (!checklist.settings_are_refused) {  // the hardware can still be tried
      check_handshake(Library{forced}, checklist);
    }
  } catch (const std::runtime_error& error) {
    checklist.fail("provider", error.what(), "correct what it says above, or install gbp again");
  }
  return checklist.conclude();
}

}  // namespace gbp::cli
