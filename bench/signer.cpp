// gbp::openssl::Signer from a message to an encoded signature, beside OpenSSL called directly.

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <string>
#include <thread>
#include <vector>

#include "gbp/openssl.hpp"
#include "workload.hpp"

namespace gbp::bench {
namespace {
namespace of_signer {

struct Kind {
  const char* name;
  const char* hash;
  std::size_t slowness;  // roughly, beside P-256
  EVP_PKEY* (*generate)();
};

constexpr std::array kinds{
    Kind{"p256", "SHA256", 1, [] { return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"); }},
    Kind{"p384", "SHA384", 32, [] { return EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-384"); }},
    Kind{"ed25519", nullptr, 2, [] { return EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"); }},
    Kind{"rsa2048", "SHA256", 16,
         [] { return EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}); }}};

void sign_directly(const Kind& kind, const openssl::KeyAndMessage& request) {
  const support::DigestContext context{EVP_MD_CTX_new()};
  const auto message = request.message.bytes();
  std::array<std::uint8_t, 256> signature{};
  std::size_t size = signature.size();
  verify(EVP_DigestSignInit_ex(context.get(), nullptr, kind.hash, nullptr, nullptr,
                               request.key.get(), nullptr) == 1 &&
             EVP_DigestSign(context.get(), signature.data(), &size, message.data(),
                            message.size()) == 1,
         "OpenSSL cannot sign");
}

double direct_rate(const Kind& kind, std::span<const openssl::KeyAndMessage> requests,
                   unsigned threads) {
  const double seconds = seconds_of([&] {
    std::vector<std::jthread> all;
    all.reserve(threads);
    for (unsigned first = 0; first < threads; ++first) {
      all.emplace_back([&, first] {
        for (std::size_t i = first; i < requests.size(); i += threads)
          sign_directly(kind, requests[i]);
      });
    }
  });
  return static_cast<double>(requests.size()) / seconds;
}

// A whole span against OpenSSL on all cores, and one call after another against OpenSSL on one.
Counters compare(const Kind& kind, const char* wanted, bool has_card) {
  const openssl::PrivateKey key{support::Key{kind.generate()}.get()};
  openssl::AutoBackend backend{wanted};
  openssl::Signer signer{backend};
  const std::size_t for_one_core = (has_card ? 2048 : 128) / kind.slowness;
  const std::size_t for_all_cores = for_one_core * support::all_cores();
  std::vector<openssl::KeyAndMessage> requests;
  for (const Message& message :
       random_records<Message>(backend.name() == "cuda" ? 1U << 18 : for_all_cores)) {
    requests.push_back({key, message});
  }

  std::vector<openssl::Signature> signatures(requests.size());
  std::vector<Status> statuses(requests.size());
  const auto run = [&] {
    verify(signer.run(requests, signatures, statuses) == Status::ok, "an item failed");
  };
  run();  // opens the channels
  const double rate = static_cast<double>(requests.size()) / seconds_of(run);
  openssl::AutoBackend reference{"openssl"};
  verify(static_cast<bool>(openssl::Verifier{reference}.call(
             {key.public_key(), signatures.back(), requests.back().message})),
         "OpenSSL disagrees");

  // The two take turns, so that a change in the machine's speed affects both alike.
  std::vector<double> called;
  std::vector<double> direct;
  for (const auto& request : std::span{requests}.first(for_one_core)) {
    called.push_back(
        seconds_of([&] { verify(static_cast<bool>(signer.call(request)), "a call failed"); }));
    direct.push_back(seconds_of([&] { sign_directly(kind, request); }));
  }
  return {{"items_per_second", rate},
          {"span_gain", rate / direct_rate(kind, std::span{requests}.first(for_all_cores),
                                           support::all_cores())},
          {"call_gain", median(direct) / median(called)}};
}

}  // namespace of_signer
}  // namespace

void add_signer(const Machine& machine) {
  for (const of_signer::Kind& kind : of_signer::kinds) {
    for (const char* wanted : {"auto", "openssl"}) {
      add_counted(std::string{"signer/"} + kind.name + "/" + wanted,
                  [kind, wanted, has_card = machine.has_card] {
                    return of_signer::compare(kind, wanted, has_card);
                  });
    }
  }
}

}  // namespace gbp::bench
