// Checks the signature of each certificate in a PEM file, all in one call, and compares each
// verdict with OpenSSL's. The issuers must be in that file too, as each root is its own. It looks
// at no dates, names or extensions, so it does not tell whether a certificate should be trusted.
//
//   verify_certificates [FILE [BACKEND]]     by default, the system's roots

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <gbp/openssl.hpp>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

std::vector<Certificate> read_certificates(const std::string& file) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input{BIO_new_file(file.c_str(), "r"), BIO_free};
  if (!input) throw std::runtime_error{"cannot read " + file};
  std::vector<Certificate> all;
  while (X509* const next = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr))
    all.emplace_back(next, X509_free);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    throw std::runtime_error{"certificate " + std::to_string(all.size() + 1) + " of " + file +
                             " is damaged"};
  }
  if (all.empty()) throw std::runtime_error{file + " has no certificate in PEM"};
  return all;
}

// Nothing if the signature has a hash or a padding that this example does not know.
std::optional<gbp::openssl::Claim> claim_of(X509* certificate, X509* issuer) {
  using gbp::sha::Hash;
  const std::map<int, std::optional<Hash>> hashes{{NID_undef, {}},
                                                  {NID_sha1, Hash::sha1},
                                                  {NID_sha256, Hash::sha256},
                                                  {NID_sha384, Hash::sha384},
                                                  {NID_sha512, Hash::sha512}};
  int hash = 0;
  int key_type = 0;
  if (X509_get_signature_info(certificate, &hash, &key_type, nullptr, nullptr) != 1 ||
      key_type == NID_rsassaPss || !hashes.contains(hash)) {
    return std::nullopt;
  }

  // The signed part is the first element of the certificate's SEQUENCE.
  std::vector<unsigned char> der(static_cast<std::size_t>(i2d_X509(certificate, nullptr)));
  unsigned char* end = der.data();
  i2d_X509(certificate, &end);
  const unsigned char* place = der.data();
  long size = 0;
  int tag = 0;
  int tag_class = 0;
  ASN1_get_object(&place, &size, &tag, &tag_class, end - place);
  const unsigned char* const start = place;
  ASN1_get_object(&place, &size, &tag, &tag_class, end - place);

  const ASN1_BIT_STRING* signature = nullptr;
  X509_get0_signature(&signature, nullptr, certificate);
  return gbp::openssl::Claim{
      gbp::openssl::PublicKey{issuer},
      gbp::BytesView{ASN1_STRING_get0_data(signature),
                     static_cast<std::size_t>(ASN1_STRING_length(signature))},
      gbp::BytesView{start, place + size},
      {.hash = hashes.at(hash)}};
}

}  // namespace

int main(int argc, char** argv) try {
  const auto all = read_certificates(argc > 1 ? argv[1] : "/etc/ssl/certs/ca-certificates.crt");
  std::multimap<unsigned long, X509*> by_subject;
  for (const Certificate& one : all)
    by_subject.emplace(X509_subject_name_hash(one.get()), one.get());

  std::vector<gbp::openssl::Claim> claims;
  std::vector<std::pair<X509*, X509*>> checked;  // each certificate, and its issuer
  for (const Certificate& one : all) {
    X509* issuer = X509_self_signed(one.get(), 0) == 1 ? one.get() : nullptr;
    auto [other, last] = by_subject.equal_range(X509_issuer_name_hash(one.get()));
    for (; issuer == nullptr && other != last; ++other) {
      if (X509_check_issued(other->second, one.get()) == X509_V_OK) issuer = other->second;
    }
    if (auto claim = issuer != nullptr ? claim_of(one.get(), issuer) : std::nullopt) {
      claims.push_back(std::move(*claim));
      checked.emplace_back(one.get(), issuer);
    }
  }

  gbp::openssl::AutoBackend backend{argc > 2 ? argv[2] : "auto"};
  gbp::openssl::Verifier verifier{backend};
  std::vector<gbp::Nothing> nothing(claims.size());
  std::vector<gbp::Status> verdicts(claims.size());
  verifier.run(claims, nothing, verdicts);

  std::size_t valid = 0;
  std::size_t disputed = 0;
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const bool is_valid = verdicts[i] == gbp::Status::ok;
    valid += is_valid ? 1U : 0U;
    disputed +=
        is_valid == (X509_verify(checked[i].first, X509_get0_pubkey(checked[i].second)) == 1) ? 0U
                                                                                              : 1U;
  }
  std::cout << valid << " valid, " << claims.size() - valid << " not, "
            << all.size() - claims.size()
            << " unchecked for lack of an issuer or a known algorithm. OpenSSL disagrees on "
            << disputed << ".\n"
            << "The back end checked " << verifier.usage().backend << ": " << backend.description()
            << '\n';
  return valid == all.size() && disputed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
