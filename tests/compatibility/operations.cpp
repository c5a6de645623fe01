// The built-in operations. One or two of each family run, and the rest are held to their types.

#include <array>
#include <concepts>
#include <gbp/bytes.hpp>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>
#include <gbp/ops/aes.hpp>
#include <gbp/ops/conformance.hpp>
#include <gbp/ops/ed25519.hpp>
#include <gbp/ops/hmac.hpp>
#include <gbp/ops/kyber768.hpp>
#include <gbp/ops/mldsa.hpp>
#include <gbp/ops/mlkem.hpp>
#include <gbp/ops/p256.hpp>
#include <gbp/ops/p384.hpp>
#include <gbp/ops/rsa.hpp>
#include <gbp/ops/sha.hpp>
#include <gbp/ops/sha3.hpp>
#include <gbp/ops/x25519.hpp>
#include <gbp/ops/x25519mlkem768.hpp>
#include <gbp/version.hpp>
#include <utility>

#include "check.hpp"

using gbp::Buffer;
using gbp::Nothing;
using gbp::Slice;
using gbp::Status;
using gbp::sha::Hash;

namespace {

template <class Op>
using OnHost = gbp::Dispatcher<Op, gbp::Host>;

template <class Op, class Request, class Response>
constexpr bool maps = gbp::Operation<Op> && std::same_as<typename Op::Request, Request> &&
                      std::same_as<typename Op::Response, Response> && !Op::name.empty();

template <class Op, class Request, class Response>
constexpr bool maps_on_card = std::same_as<typename Op::DeviceRequest, Request> &&
                              std::same_as<typename Op::DeviceResponse, Response>;

template <class Op, class Pair>
constexpr bool makes_pairs = maps<Op, Nothing, Pair> && Op::dependency == gbp::Dependency::zero &&
                             requires { Pair{.private_key = {}, .public_key = {}}; };

template <std::size_t Size, class... Bytes>
constexpr bool have_size = ((Bytes{}.size() == Size) && ...);

static_assert(std::same_as<decltype(gbp::check_builtin_conformance(std::declval<gbp::Host&>())),
                           gbp::Conformance>);
static_assert(GBP_VERSION_NUMBER ==
                  10000 * GBP_VERSION_MAJOR + 100 * GBP_VERSION_MINOR + GBP_VERSION_PATCH &&
              std::string_view{GBP_VERSION}.find('.') != std::string_view::npos);
static_assert(gbp::longest_message >= 16U << 20);

// RFC 7748, section 6.1.
void use_x25519(gbp::Host& host) {
  using namespace gbp::x25519;
  static_assert(makes_pairs<Keygen, KeyPair> && maps<Derive, Exchange, SharedSecret>);
  static_assert(have_size<32, PrivateKey, PublicKey, SharedSecret> &&
                Derive::name == "x25519_derive");

  const auto mine =
      hex<PrivateKey>("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
  OnHost<Derive> derive{host};
  CHECK(starts_with(*derive.call({.mine = mine, .theirs = {{9}}}),
                    "8520f0098930a754748b7ddcb43ef75a"));
  CHECK(derive.call({mine, {}}).status() == Status::invalid_input);
}

void use_p256(gbp::Host& host) {
  using namespace gbp::p256;
  static_assert(makes_pairs<Keygen, KeyPair> && maps<Derive, Exchange, SharedSecret>);
  static_assert(maps<SignOnline, KeyAndDigest, Signature> && maps<Verify, Claim, Nothing>);
  static_assert(maps<SignPrecomputedUnsafeIfCloned, KeyAndDigest, Signature>);
  static_assert(maps_on_card<Sign, Digest, Signature> && std::same_as<Sign::DeviceKey, SigningKey>);
  static_assert(have_size<32, PrivateKey, SharedSecret, Digest> &&
                have_size<64, PublicKey, Signature>);

  OnHost<Keygen> keygen{host, {.stock = 0}};
  OnHost<Sign> sign{host};
  OnHost<Verify> verify{host};
  const KeyPair pair = *keygen.call();
  const Exchange exchange{.mine = pair.private_key, .theirs = pair.public_key};
  const Digest digest = to_digest(hex("07"));
  const Signature made = *sign.call({.key = *SigningKey::prepare(exchange.mine), .digest = digest});
  CHECK(verify.call({.public_key = pair.public_key, .signature = made, .digest = digest}));
  CHECK(verify.call({pair.public_key, made, {}}).status() == Status::bad_signature);
  CHECK(is_valid(exchange.theirs) && !SigningKey::prepare({}) && digest.back() == 7);

  const auto key =
      SigningKey::prepare(*gbp::bytes_as<PrivateKey>(gbp::BytesView{pair.private_key}));
  const auto hashed = gbp::sha::Digest::of(Hash::sha512, "text");
  CHECK(verify.call({key->public_key(), *sign.call({*key, hashed}), to_digest(hashed.bytes())}));
  CHECK(throws<gbp::Error>([&] { return KeyAndDigest{*key, gbp::sha::Digest{}}; }));
}

namespace on_p384 {
using namespace gbp::p384;
static_assert(makes_pairs<Keygen, KeyPair> && maps<Derive, Exchange, SharedSecret>);
static_assert(maps<SignOnline, KeyAndDigest, Signature> && maps<Verify, Claim, Nothing>);
static_assert(maps<SignPrecomputedUnsafeIfCloned, KeyAndDigest, Signature>);
static_assert(maps_on_card<Sign, Digest, Signature> && std::same_as<Sign::DeviceKey, SigningKey>);
static_assert(have_size<48, PrivateKey, SharedSecret, Digest> &&
              have_size<96, PublicKey, Signature>);
static_assert(std::same_as<decltype(to_digest("")), Digest> &&
              std::same_as<decltype(is_valid(PublicKey{})), bool>);
}  // namespace on_p384

// RFC 8032, section 7.1, test 2.
void use_ed25519(gbp::Host& host) {
  using namespace gbp::ed25519;
  static_assert(makes_pairs<Keygen, KeyPair> && maps<Sign, KeyAndMessage, Signature>);
  static_assert(maps<Verify, Claim, Nothing> && maps_on_card<Sign, Slice, Signature>);
  static_assert(std::same_as<Verify::DeviceRequest, DeviceClaim> && longest_hashed_on_device > 0);
  static_assert(DeviceClaim{.public_key = {}, .signature = {}, .message = {3, 4}}.message.size ==
                4);
  static_assert(have_size<32, PrivateKey, PublicKey> && have_size<64, Signature>);

  const SigningKey key = *SigningKey::prepare(
      hex<PrivateKey>("4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb"));
  OnHost<Sign> sign{host};
  const Claim claim{.public_key = key.public_key(),
                    .signature = *sign.call({.key = key, .message = hex("72")}),
                    .message = hex("72")};
  CHECK(starts_with(claim.public_key, "3d4017c3") && starts_with(claim.signature, "92a009a9"));
}

void use_rsa(gbp::Host& host) {
  using namespace gbp::rsa;
  static_assert(maps<Sign<3072>, KeyAndDigest<3072>, Block<3072>> && have_size<384, Block<3072>>);
  static_assert(maps<Verify<4096>, Claim<4096>, Nothing>);
  static_assert(maps<Private<2048>, KeyAndBlock<SigningKey<2048>, 2048>, Block<2048>>);
  static_assert(maps_on_card<Public<2048>, Block<2048>, Block<2048>>);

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

  const SigningKey<2048> key = *SigningKey<2048>::prepare(
      PrivateNumbers{.n = n, .e = e, .p = p, .q = q, .dp = dp, .dq = dq, .qinv = qinv});
  const VerifyingKey<2048> given = *VerifyingKey<2048>::prepare(PublicNumbers{.n = n, .e = e});
  const auto digest = gbp::sha::Digest::of(Hash::sha256, ascii("abc"));
  OnHost<Sign<2048>> sign{host};
  OnHost<Verify<2048>> verify{host};
  OnHost<Public<2048>> raise_to_e{host};

  const Block<2048> known = *sign.call({.key = key, .digest = digest, .padding = Pkcs1{}});
  CHECK(starts_with(known, "5e9589d7013a7cae4f6f7fd428dd0fbf"));
  CHECK(starts_with(*raise_to_e.call({.key = key.verifying_key(), .block = known}), "0001ffff"));
  const Block<2048> salted = *sign.call({key, digest, Pss{20, Hash::sha1}});
  const Padding any = Pss{.salt_size = Pss::any_salt, .mask_hash = Hash::sha1};
  CHECK(verify.call({.public_key = given, .signature = salted, .digest = digest, .padding = any}));
}

// The known answers are OpenSSL's.
void use_mlkem(gbp::Host& host) {
  using namespace gbp::mlkem;
  static_assert(makes_pairs<Keygen<768>, KeyPair<768>> && have_size<1568, Ciphertext<1024>>);
  static_assert(maps_on_card<Encaps<768>, PublicKey<768>, Encapsulation<768>>);
  static_assert(DecapsExpanded<1024>::Request{.key = ExpandedKey<1024>{}}.ciphertext[0] == 0);

  OnHost<KeygenFromSeed<512>> expand{host};
  OnHost<Encaps<512>> encaps{host};
  OnHost<Decaps<512>> decaps{host};
  const PrivateKey<512> seed{{1, 2, 3}};
  const PublicKey<512> key = public_key_of(*expand.call(seed));
  const Encapsulation<512> sent = *encaps.call({.public_key = key, .randomness = Randomness{{4}}});
  const SharedSecret secret = *decaps.call({.key = seed, .ciphertext = sent.ciphertext});
  CHECK(is_valid(key) && secret == sent.secret && starts_with(secret, "ddaa6270876ebf9d"));
}

void name_kyber768() {
  using namespace gbp::kyber768;
  static_assert(makes_pairs<Keygen, KeyPair> && maps<KeygenFromSeed, PrivateKey, ExpandedKey>);
  static_assert(maps<Encaps, decltype(Encaps::Request{PublicKey{}, Randomness{}}), Encapsulation>);
  static_assert(maps<Decaps, decltype(Decaps::Request{PrivateKey{}, Ciphertext{}}), SharedSecret>);
  static_assert(DecapsExpanded::Request{ExpandedKey{}, {}}.ciphertext.size() == 1088);
  CHECK(gbp::kyber768::public_key_of(ExpandedKey{}) == PublicKey{});
}

void name_x25519mlkem768() {
  using namespace gbp::x25519mlkem768;
  static_assert(maps<Encaps, ClientShare, Encapsulation> && have_size<1216, ClientShare>);
  static_assert(have_size<1120, ServerShare> && have_size<64, SharedSecret>);
  static_assert(Encapsulation{.share = ServerShare{}, .secret = {{1}}}.secret[0] == 1);
}

// The known answers are OpenSSL's.
void use_mldsa() {
  using namespace gbp::mldsa;
  static_assert(makes_pairs<Keygen<65>, KeyPair<65>> && have_size<4896, ExpandedKey<87>>);
  static_assert(maps<KeygenFromSeed<87>, PrivateKey<87>, ExpandedPair<87>>);
  static_assert(
      ExpandedPair<44>{.expanded_key = {}, .public_key = PublicKey<44>{{2}}}.public_key[0] == 2);
  static_assert(count_from_zero(Form::pure, Form::encoded, Form::mu) &&
                longest_hashed_on_device > 0);
  static_assert(maps_on_card<Sign<44>, DeviceMessage, Signature<44>>);
  static_assert(std::same_as<Verify<44>::DeviceRequest, DeviceClaim<44>>);
  static_assert(DeviceMessage{.message = {}, .context = {}, .form = Form::mu}.form == Form::mu);
  static_assert(DeviceClaim<44>{{}, {}, {1, 2}, {3, 4}, Form::pure}.context.offset == 3);

  const PrivateKey<44> seed{{1, 2, 3}};
  const std::vector<std::uint8_t> text = ascii("abc");
  const std::vector<std::uint8_t> context = ascii("z");

  gbp::Host backend;
  gbp::Dispatcher<gbp::mldsa::Sign<44>, gbp::Host> sign{backend};
  gbp::Dispatcher<gbp::mldsa::Verify<44>, gbp::Host> verify{backend};

  const auto key = gbp::mldsa::SigningKey<44>::prepare(seed);
  const auto signature = sign.call({*key, {text, context}});
  const auto verdict = verify.call({key->public_key(), *signature, {text, context}});
  CHECK(verdict && !SigningKey<44>::prepare(ExpandedKey<44>{}));

  KeyAndMessage<44> request{
      .key = *key, .message = Message::encoded(hex("00017a616263")), .randomness = Randomness{{1}}};
  request.randomness = deterministic;
  const Signature<44> known = *sign.call(request);
  CHECK(request.randomness.has_value() && starts_with(known, "5356efa44940b9e7ed00496d41710793"));
  const Message mu =
      Message::from_mu(hex<Mu>("da006aa5ff50ae4b73444ebf2a0b4a2439ac1c7fc9f845e0978d8e3e021add17"
                               "32b6e1652917fc2ba7ccd4e1be0a27bdc8f06ea8c488c4c225cca8a324387ebc"));
  CHECK(verify.call(Claim<44>{.public_key = key->public_key(), .signature = known, .message = mu}));
}

// The known answer is FIPS 180-4's example.
void use_sha() {
  using namespace gbp::sha;
  static_assert(count_from_zero(Hash::sha1, Hash::sha224, Hash::sha256, Hash::sha384, Hash::sha512,
                                Hash::sha512_224, Hash::sha512_256));
  static_assert(maps_on_card<Compute<Hash::sha384>, Slice, DeviceDigest<64>> &&
                size_of(Hash::sha1) == 20);

  constexpr std::string_view of_abc =
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  const std::vector<std::uint8_t> bytes = ascii("abc");
  const std::array requests{Message{}, Message{.message = bytes}};
  std::array<Digest, 2> digests;
  std::array<Status, 2> statuses{};

  using Sha256 = gbp::sha::Compute<gbp::sha::Hash::sha256>;
  gbp::Host backend;
  gbp::Dispatcher<Sha256, gbp::Host> hash{backend};

  const auto digest = hash.call({bytes});
  const gbp::Status all = hash.run(requests, digests, statuses);
  CHECK(all == Status::ok && digest->hash() == Hash::sha256 && spells(digests[1].bytes(), of_abc));

  Hasher<Hash::sha256> hasher;
  hasher.update(bytes);
  CHECK(spells(Digest::from_bytes(Hash::sha256, hasher.digest().bytes())->bytes(), of_abc));
}

// RFC 4231, test case 2.
void use_hmac(gbp::Host& host) {
  using namespace gbp::hmac;
  static_assert(maps_on_card<Compute<Hash::sha1>, DeviceKeyAndMessage, gbp::sha::DeviceDigest<32>>);
  static_assert(DeviceKeyAndMessage{.key = {1, 2}, .message = {3, 4}}.message.offset == 3);

  OnHost<Compute<Hash::sha256>> hmac{host};
  const Mac<Hash::sha256> mac = *hmac.call(
      KeyAndMessage{.key = ascii("Jefe"), .message = ascii("what do ya want for nothing?")});
  CHECK(starts_with(mac.bytes(), "5bdcc146bf60754e") && mac.matches(mac.bytes()));
}

// The known answer is OpenSSL's.
void use_sha3(gbp::Host& host) {
  using namespace gbp::sha3;
  static_assert(maps<Compute<224>, Message, Digest<224>> &&
                maps<Shake<256>, MessageAndSize, Buffer>);
  static_assert(maps_on_card<Compute<512>, Slice, DeviceDigest>);
  static_assert(maps_on_card<Shake<128>, DeviceMessageAndOutput, Slice>);
  static_assert(DeviceMessageAndOutput{.message = {1, 2}, .output = {3, 4}}.output.offset == 3);

  OnHost<Shake<128>> shake{host};
  CHECK(spells(shake.call({.message = ascii("abc"), .output_size = 5})->bytes(), "5881092dd8"));
  const Digest<256> digest{};
  CHECK(digest.bytes().size() == 32);
}

// The known answer is OpenSSL's.
void use_aes() {
  using namespace gbp::aes;
  static_assert(maps<Ctr, Message, Buffer> && maps<CbcEncrypt, Message, Buffer>);
  static_assert(maps_on_card<CbcDecrypt, DeviceMessage, Slice>);
  static_assert(maps_on_card<GcmOpen, DeviceGcmMessage, Slice>);
  static_assert(DeviceMessage{.key = {}, .iv = {}, .input = {}, .output = {4, 0}}.output.offset ==
                4);
  static_assert(DeviceGcmMessage{{}, {}, {}, {}, {5, 0}}.associated_data.offset == 5);

  const std::vector<std::uint8_t> key = ascii("a key of 16 byte");
  const std::vector<std::uint8_t> iv = ascii("twelve bytes");
  const std::vector<std::uint8_t> plaintext = ascii("abc");
  const std::vector<std::uint8_t> associated_data = ascii("z");

  gbp::Host backend;
  gbp::Dispatcher<gbp::aes::GcmSeal, gbp::Host> seal{backend};
  gbp::Dispatcher<gbp::aes::GcmOpen, gbp::Host> open{backend};

  const auto sealed = seal.call({key, iv, plaintext, associated_data});
  const auto opened = open.call({key, iv, *sealed, associated_data});
  CHECK(spells(sealed->bytes(), "2217c2a2247c73359654d621d48234932b8bed"));
  CHECK(spells(opened->bytes(), "616263"));
  const Message plain{.key = key, .iv = iv, .input = plaintext};
  const GcmMessage shorter{.key = plain.key,
                           .iv = plain.iv,
                           .input = plain.input,
                           .associated_data = {},
                           .tag_size = 12};
  CHECK(seal.call(shorter)->bytes().size() == 15);
}

}  // namespace

int main() {
  gbp::Host host;
  use_x25519(host);
  use_p256(host);
  use_ed25519(host);
  use_rsa(host);
  use_mlkem(host);
  name_kyber768();
  name_x25519mlkem768();
  use_mldsa();
  use_sha();
  use_hmac(host);
  use_sha3(host);
  use_aes();
}
