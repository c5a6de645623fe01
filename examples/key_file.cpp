// Signs a million messages with the key in a file, on the best back end that this machine has.
//
//   key_file KEY_FILE [COUNT]

#include <chrono>
#include <gbp/openssl.hpp>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument{"usage: key_file KEY_FILE [COUNT]"};
  const std::size_t count = argc > 2 ? std::stoul(argv[2]) : 1'000'000;

  const auto key = gbp::openssl::PrivateKey::from_file(argv[1]);
  gbp::openssl::AutoBackend backend;  // a card, AVX-512, or else OpenSSL's own code
  gbp::openssl::Signer signer{backend};
  gbp::openssl::Verifier verifier{backend};

  const auto signature = signer.call({key, "hello"});  // a value, or a Status that says why not
  const auto verified = verifier.call({key.public_key(), *signature, "hello"});

  std::vector<gbp::openssl::KeyAndMessage> requests;
  requests.reserve(count);
  for (std::size_t i = 0; i < count; ++i) requests.push_back({key, "message " + std::to_string(i)});
  std::vector<gbp::openssl::Signature> signatures(count);
  std::vector<gbp::Status> statuses(count);

  const auto start = std::chrono::steady_clock::now();
  const gbp::Status all = signer.run(requests, signatures, statuses);  // in batches
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

  if (!verified || all != gbp::Status::ok) throw gbp::Error{verified ? all : verified.status()};
  std::cout << count << ' ' << key.type() << " signatures in " << took.count() << " s on "
            << backend.description() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
