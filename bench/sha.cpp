#include "gbp/ops/sha.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <string>

#include "gbp/ops/hmac.hpp"
#include "gbp/ops/sha3.hpp"
#include "support/handles.hpp"
#include "support/steps.hpp"
#include "symmetric_trials.hpp"

namespace gbp::bench {
namespace {
namespace of_hashes {

using sha::Hash;
using support::Handle;
using ByteView = std::span<const std::uint8_t>;

// Its contexts are fetched once, and reused.
auto hash_rival(const char* name) {
  const auto hash =
      support::share(Handle<EVP_MD, EVP_MD_free>{EVP_MD_fetch(nullptr, name, nullptr)});
  const auto context = support::share(support::DigestContext{EVP_MD_CTX_new()});
  support::require(*hash && *context, "cannot set up a hash");
  return [=](const sha::Message& request, std::span<std::uint8_t> digest) {
    const ByteView message = request.message.bytes();
    return EVP_DigestInit_ex2(context->get(), hash->get(), nullptr) == 1 &&
           EVP_DigestUpdate(context->get(), message.data(), message.size()) == 1 &&
           EVP_DigestFinal_ex(context->get(), digest.data(), nullptr) == 1;
  };
}

auto hmac_rival(std::string name) {
  const Handle<EVP_MAC, EVP_MAC_free> hmac{EVP_MAC_fetch(nullptr, "HMAC", nullptr)};
  support::require(hmac != nullptr, "no HMAC");
  const auto context =
      support::share(Handle<EVP_MAC_CTX, EVP_MAC_CTX_free>{EVP_MAC_CTX_new(hmac.get())});
  const std::array hash{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, name.data(), 0),
                        OSSL_PARAM_construct_end()};
  support::require(*context && EVP_MAC_CTX_set_params(context->get(), hash.data()) == 1,
                   "cannot set up HMAC");
  return [=](const hmac::KeyAndMessage& request, std::span<std::uint8_t> mac) {
    const ByteView key = request.key.bytes();
    const ByteView message = request.message.bytes();
    std::size_t size = 0;
    return EVP_MAC_init(context->get(), key.data(), key.size(), nullptr) == 1 &&
           EVP_MAC_update(context->get(), message.data(), message.size()) == 1 &&
           EVP_MAC_final(context->get(), mac.data(), &size, mac.size()) == 1;
  };
}

template <class Op>
SymmetricRows<Op> rows_of(Machine& machine, auto make, auto make_rival) {
  const auto agrees = [=](const auto& request, const auto& response) {
    const ByteView found = response.bytes();
    std::array<std::uint8_t, 64> expected{};
    return !found.empty() && make_rival()(request, expected) &&
           std::ranges::equal(found, std::span{expected}.first(found.size()));
  };
  return {machine, {make, agrees, make_rival}};
}

template <class Op>
SymmetricRows<Op> hash_rows(Machine& machine, const char* name) {
  const auto make = [](ByteView message, ByteView /*key*/) { return sha::Message{message}; };
  return rows_of<Op>(machine, make, [=] { return hash_rival(name); });
}

template <Hash H>
auto hmac_rows(Machine& machine, const char* name) {
  const auto make = [](ByteView message, ByteView key) {
    return hmac::KeyAndMessage{key.first(sha::size_of(H)), message};
  };
  return rows_of<hmac::Compute<H>>(machine, make, [=] { return hmac_rival(name); });
}

}  // namespace of_hashes
}  // namespace

void add_sha(Machine& machine) {
  using namespace of_hashes;
  const auto sha256 = hash_rows<sha::Compute<Hash::sha256>>(machine, "SHA256");
  sha256.standard();
  sha256.grid();
  hash_rows<sha::Compute<Hash::sha512>>(machine, "SHA512").standard();
  hash_rows<sha3::Compute<256>>(machine, "SHA3-256").standard();
  hmac_rows<Hash::sha1>(machine, "SHA1").standard();
  hmac_rows<Hash::sha256>(machine, "SHA256").standard();
}

}  // namespace gbp::bench
