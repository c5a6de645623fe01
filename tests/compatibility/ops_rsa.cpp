#include <gbp/ops/rsa.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/sha.hpp>

#include "check.hpp"

using namespace gbp::rsa;
using gbp::Status;
using gbp::sha::Hash;

static_assert(Private<2048>::name == "rsa2048_private" && Sign<3072>::name == "rsa3072_private");
static_assert(Public<4096>::name == "rsa4096_public" && Verify<2048>::name == "rsa2048_public");
static_assert(gbp::Operation<Sign<3072>> && gbp::Operation<Verify<3072>>);
static_assert(gbp::Operation<Private<4096>> && gbp::Operation<Public<4096>>);
static_assert(Block<2048>{}.size() == 256 && Block<3072>{}.size() == 384);
static_assert(std::same_as<Private<2048>::DeviceKey, SigningKey<2048>>);
static_assert(std::same_as<Public<2048>::DeviceKey, VerifyingKey<2048>>);
static_assert(std::same_as<Private<2048>::DeviceRequest, Block<2048>>);
static_assert(std::same_as<Public<2048>::DeviceResponse, Block<2048>>);

int main() {
  // A key that guards nothing. OpenSSL made it, and the known signature.
  const auto n =
      hex("a475e0f02a40691f940cd252e87acbe0e60a71ab788f6405fcba3894e8af186a843acc44297c5addd2710a63"
          "96f9e6d4f88e7fc768e8d29d96bb1d0b572df34e605fdcbc48248cd80012bedf02a7b1d8a3a73da6714fc005"
          "716af95fcc9b0d1421dffc9df631e34a754a50d06c27052ad745a3f5cea03d020aef099891aeb0c0cf6bdc3e"
          "14a9778579c478da3597dde92872387d4bc0ae1e5ee3bcf00bcf1f7bb6bcd9452b6157d37e34dfa21cc269f9"
          "6469acc0e8bd16c8f10e1f3063da21338af87d70aa24aadb7b9bfb5ea6a573d6a37b0f44dcd4a01f2f711681"
          "b54da50e699f0c20ee0e255b6314818bf5a5b6edd0b970c295001ba1cb72a06bb997d36b");
  const auto e = hex("010001");
  const auto p =
      hex("df861aa3c8341b583276e4a8c671464f1bf1d13524dd1549c3a21b54a22beda5f58ce0cadb002f3ee1d0164f"
          "bfc3b1cfd99de94e2d190dd92386dddb725bbb7ab8a49cbe4083652ea733fcf27b331751808b6e3897328254"
          "87fe22f24b2a6b2ea0fae06c587b3703b4164353d11658154267758adc73deba88d14d9aec1bbadd");
  const auto q =
      hex("bc5aee7b8438bf1296387df65d22ce2fc16d6c36c07ffeff155d298b9a3c6473cc354d87e924cf3c2642f7f7"
          "e5fa19ca50a2c8e263419bc52c4cb1df9e8c2e36b4900af13f3a0148186cedb4f3f9c3199ebba466409cf313"
          "e82b46f1cdc91ac9348968658e755fa9cc358e60de6bac5b9cfdefa6d878f7acb5627c3600d0aee7");
  const auto dp =
      hex("887e87be03ff6dc349edb86c27e1fc214adb3bf9cbed0596e9d410047a9380a79b6ecfc6903d689c69a07c3f"
          "6ec6bdca43055ef6d22b3e7d9e68390a4ca71fb12d17b86fa54d977809ba8178412b4dce034521a5850edeef"
          "67ac1503084b7af01a75989e10da0d1a41da667ac46f749266de6eb4c132308c9007dfeffec66031");
  const auto dq =
      hex("9562e1466165c8556b833e9408e633f5b8499acc09fcfa3741b073e4dedd0b26b44d8a4242ed08d7c1d8d766"
          "6ba5e2928d45ae61af2b37ea37ea5420f15468cac6867fc73ac83c7ffbaf59106d7827fec7e036d14a69b078"
          "9768cb89b816ca01ce8334a3674b3c26256a4c941393fe4d62c41c308dfbd323cd7060e74bda36fd");
  const auto qinv =
      hex("d14fc6b4da824010a77518b7040e555feaf8e334c7add6a5c66b79be3576d199a95478365b198087df558ba5"
          "7819cfe9035f6ec202ff79d6b2780fa5db9e4ed3e3ee75c2e04003d2a6998eb320efa10e2b54c57f4568e493"
          "6cc8dc7c5cc7b1c6a7fb7139e3b5963a2f45861ad29f56ee8b4715a0a708f74f0c1e6a8958de6b5d");

  const SigningKey<2048> key = *SigningKey<2048>::prepare(PrivateNumbers{n, e, p, q, dp, dq, qinv});
  const VerifyingKey<2048> own = key.verifying_key();
  const VerifyingKey<2048> given = *VerifyingKey<2048>::prepare(PublicNumbers{n, e});
  CHECK(VerifyingKey<2048>::prepare({.n = p, .e = e}).status() == Status::invalid_input);
  CHECK(!SigningKey<2048>::prepare(
      {.n = n, .e = e, .p = p, .q = q, .dp = dq, .dq = dp, .qinv = qinv}));

  gbp::Host host;
  gbp::Dispatcher<Sign<2048>, gbp::Host> sign{host};
  gbp::Dispatcher<Verify<2048>, gbp::Host> verify{host};
  const auto digest = gbp::sha::Digest::of(Hash::sha256, ascii("abc"));
  const Block<2048> known = *sign.call(KeyAndDigest<2048>{key, digest, Pkcs1{}});
  CHECK(starts_with(known, "5e9589d7013a7cae4f6f7fd428dd0fbf"));
  CHECK(verify.call(Claim<2048>{own, known, digest, Pkcs1{}}));
  CHECK(verify.call({own, known, digest, Pss{}}).status() == Status::bad_signature);
  CHECK(sign.call({SigningKey<2048>{}, digest, Pkcs1{}}).status() == Status::invalid_input);

  const Block<2048> salted =
      *sign.call({.key = key, .digest = digest, .padding = Pss{20, Hash::sha1}});
  const Padding any = Pss{.salt_size = Pss::any_salt, .mask_hash = Hash::sha1};
  CHECK(verify.call({.public_key = given, .signature = salted, .digest = digest, .padding = any}));

  gbp::Dispatcher<Public<2048>, gbp::Host> raise_to_e{host};
  gbp::Dispatcher<Private<2048>, gbp::Host> raise_to_d{host};
  const Block<2048> padded = *raise_to_e.call(KeyAndBlock<VerifyingKey<2048>, 2048>{given, known});
  CHECK(starts_with(padded, "0001ffff") &&
        *raise_to_d.call({.key = key, .block = padded}) == known);
  CHECK(raise_to_e.call({VerifyingKey<2048>{}, known}).status() == Status::invalid_input);
  return 0;
}
