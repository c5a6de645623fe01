// The self-tests of RSA. Their keys protect nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "gbp/ops/detail/kat/hex.hpp"
#include "gbp/ops/detail/rsa_keys.hpp"
#include "gbp/packer.hpp"

namespace gbp::detail::pkcs1 {

// p, q, dp, dq and qinv, each of half the bits, for e = 65537.
template <int Bits>
inline constexpr std::array<std::uint8_t, 5 * Bits / 16> known_key{};

template <>
inline constexpr auto known_key<2048> = from_hex<std::array<std::uint8_t, 640>>(
    "fe0db995d31aca6efe3b12c7393b3e82f0ca4e3dbf1b8db9e049177d2ba818dbf5f7edddb43e3306ac531509faf3"
    "92fa25c004f202f2ee447fdae30b651125951799348ee24f5391848a00ea6c1051aa760f096b854ea7567227fefb"
    "e31f9ad110b5749891c2eebb43e7e031db66e6e59b43aa67b312e0aa17e7856d9a3a0669f15974bb444fadd97173"
    "f005f871293def8ceb237559f5ce743453a8f48048e2f3112ec0311a2f8c1f607d8af0c4c38fcef4ed1e932d900a"
    "1e113743960d6be875854cb168e7d5e85f04b52a2bb807d13a70bf134c05b503b01443e7977463db29e6e4161921"
    "cb3721dc4f7fedfc2e13f448c5b1625fa5cf0194d5bc48ab7f3f9095db130babe99db58e852760c8f8d0a89d5a5e"
    "05cf769f5ca7fc783e4a52ab8c96e7870fb77e6ec3d01cdf2b35486698e969671a8a8b53ecb7f4135e179e1df5ea"
    "3961402709567de9d48f95a4cbf5896f115b61e8db8f7534920764c16de8a1ebc349b95b0967064486f198fe3d56"
    "5b40ed504b37e928a4a61ce7bda85c5186dad031cf02a2864c3156dd4f2b93bacabe37a8b16a99c14906eff408e2"
    "2157c62f44ab1904a3aaace192646f11d29fe928cbd178b54db589855f16c1a230384c6a36272f11d3612aae8bb7"
    "cb83e1c253e029b3d397a0c435bfad0d9b7fea47cc8af9c92b33c9c3bd84c75b1913fe7f21d103bd90d516e5aae1"
    "89e7d1c719ab6ff2fb2a548039393ca7ed16a2aa716d14e49c91fe28925735141d943e9ed0126331e7dc30d9c676"
    "04a7446a907ab027fa2b79d5b3c881700cc144c06f0d601429ee4f3ef5faf7e98be554993441943f324ce43ea8a6"
    "9f1187f7a46ab379c97dea0d70740ac5e32e088bba339c9b954012907a76478498a5664833824cf02ad1");

template <>
inline constexpr auto known_key<3072> = from_hex<std::array<std::uint8_t, 960>>(
    "d3b8751df46b3f06a8f403e3d0cd0aaf98dce84eb6b0776e11b87a97699748a6719eb17708146ba6a4ee73bdf008"
    "d00cb8c959fbea34d6a277e2af6df44071ef151c749da8c704983890a3f08e140e65ef98691e6c458c37e82ac419"
    "c3aa29a3dfece333537c017a3b788d03b836c7a20fcfebe14a01371e0bbcf33a6a627f578563f478d93565b58d09"
    "39ed189e4514c59344ef52a8d20dfeefcc0e18465bb72f9a9e31effec79ad7760de572e6e2b50f918fa0c793f34f"
    "8463558e20a3fff5f5c29fc017b75434e10eb5f16d67b224e647d3f7166ece1906a97c948c2de0f041f5e516775c"
    "21503a8a097b7d7ca15436995c557e426e912d1011a47958710d5096a0293652ef74ad947b151bd2a7635fe79fab"
    "9398832b2dbcf26e7e25f4bddcb2c968315808109455e3a06ca6105a7fcb1f795a616dfaddc373a6f77743653f25"
    "6f5ce9fab915600488dd77eaa6863fb795594ec0c91a633916f0034726c15f2cd1ce19666d1bdf91d6744ed28f1b"
    "a7b6b64e131820fbc028dac3f888bbcb9ac4e8b87108451675438be469aab9f90b61d16059243ee9f3824bfb8b70"
    "cfe6fc7fe972fe310f50ce98917b7390bda5cf1f41ec69951ea1bdc9b43c48a523a486663ac955abc6ac100d8c0a"
    "399267c41495f1a20fbbf77896fb4c471945b712d88aaebbc277900cee947d610eb4dcd29784830639b711b7a115"
    "0b28d4c4141ac2a402fea4a9e82403698f32c7204b9797a6c469be9f328e90a273248a92445171373215873f5462"
    "d8c6aff9df38f0d932fc516652fed08a7c58b11e28b63a51a874817ff041afac975fb80306d4ff5d1fa3b87d3399"
    "3c181762f18bf912318f3e0748c23f8a9d231b1d2726c87b37323c429ef1d31bc2222cdb48dc8e78baf53f7a1fca"
    "5ffc353aab088ddd8836ba99f9511137507247e6bef136d3da10365436052edd0685aaf1825be52d3f8c0cc59bb7"
    "2599cf03dd99098d41a6ff1576d2dd97d15fc4da2127afab2c0d72771b320656d63e6326ee31f2355dada2f19075"
    "17c1e705f88f26d6e64656d35e7c21aff923da8e65b432579dfde30655439445a5af085a8dbf451f1d06273e52fa"
    "c41bf4df7ca9fdd3109a5007ca355b71583c3a136e66312c8d28ba19a72fa89fd5249c7ba72dc7b2c823d6b13a63"
    "b5380186900f1bcf987f9d603b5566e0847b88eb476090979b037e453abdd0e61f5e5cbdc984c37835aea1e24f66"
    "c356f05a7578f433ab9c08bb7cbe693f22fdb2f075fe205f395ee59e0852cfefe6218539c60e9d34a7c361d57d14"
    "27df59dc9f87cd3dda57fbd21f8568a73f7a0af93c558a658c305d721426d662235fe82493b782b8");

template <>
inline constexpr auto known_key<4096> = from_hex<std::array<std::uint8_t, 1280>>(
    "db1cff4a087f184486f64515624baec0daa77b2940f7509812acca42782712f76982602ce4beb117cedda9cded22"
    "de8e98e66378658087c9002749d67322ee5e0389a9681ed7b9cd3c6a2bcdc5b52b07bde545e32183860439f8e470"
    "a48c32b53a1ef702fed899b3b9ec836fbdf9030bc903c420b7886b1d47c265a93ec2ce98b2bb6d9653705f0972d4"
    "1ba8dcd764a0b14e90e0f0a202955dc4de35bfb99ff310d7d0bbe237c63ecbdced7e7f9b18b879a00fa61efae176"
    "27cb7324b652e7aa98e8992dee0d94447630f78d03ac40c019705af68eda86fd0e0314c7f3f88fb9087153a63c48"
    "64d3cfeb2cc1b68775ebbf69ee9b3fcec813408dafbb87a32a7dfb479adb69a29c9751c77e232b388d7d426c3e23"
    "42e1c3ed62e095b4a90556c8e8257894d7acee39ef42486f4b7d527c79b97421c02b3bc45349cff557330ca98d84"
    "64738dfec405cf4aab913a14fd517670daa189af9b8cf93ad9009f8dc3b141928af9b9193a77b02291261d018cdc"
    "b027dad5e63f564c570772c283e65a295c5c77b1ab7780ce333292a462f216185b619f4894cd18644099fa3c7bbb"
    "3480f9eca46b98f69760dee9bc9b799968e52b5a14a0f7c25b8ae20b72104960c99acbecffa7e1db046f07209bfb"
    "f7c1ff8b228c382742e1b2d52cbfb23b88398af8349ddfa3fd077bb1726ac7570a1f24f8c876c870802fd8acb0a3"
    "c5625103c19766248b61a0ba56bec3479486d66ebf8549a8df8228b5e1cd328f782e2a42d4d59f4ad6b8b6ddaa42"
    "95fdc145acf11f5ccc2c425c82bcbb0fd951775b500b0da1a7f689916f275387384daa23dfb187e0b1066b60e963"
    "9d9ae4c780fe7dc69970e02a452e114d39c18dbf92ba098e467c3cf5d37d08f1c03543197d38bb7826c50a34d36e"
    "4b714bec64aa3a46aac4823562d264396813ae2ea12ac007c05bb113a75b6403e1fdec1da3fd567d2cd14961ddd8"
    "ded2ab087b08109f080b2a2f55adb26063e004643225040fe9a6c3fa8da8bf732004662dbad5c6ad6b079754dcf2"
    "fddb8e8a24f9fe7ebb233f970216fdc2ab559f94a1d72c6fc51d07b9dd0e1425252925c1a511a34ecd8d4f1e2c5a"
    "24b28d8c2c745283c8d1e679882a3b84ca9cd39817090c0c4afece5f630ef27f0a1fd67092b81b0f49bb7305cb77"
    "60f9efb973704cdab9f91f4c2ca7c24fabe346c3315ce73854805fe4ad4702a890f00a2cc0a1c763bef7f8299326"
    "c9887569b14741d5e30b170deed943559aa72192836af279ca49c02de0229e77b0301761edda94490fa150403487"
    "3ef6868743552022a2d3584d8145968580f1d82eb600f5fe4e36f82e05f5fc4bc1ba27983901d34ecd31b36d447d"
    "7b5e6013767e00d9f3ccc3c330dabd8d5b4123690616bfc2a2c6aa215edd85a201acf05ad238110b221098b4d857"
    "aadd6891c15db6e71f4c0ae9d3ac443a1c660140517d1e9a45941c580ade125031257cc092778ea94c81698a2e86"
    "12a871d4a9d8354e54a91cfba70da714333b2937c8ed501d6e21bbc4a95bd67e02f584e6666676e0972606f64974"
    "d144cca166036ee30e2118dc33e65c0de9778bda1752cfc8b8d0676f8d02d90dd082e91e1db306426d935cf30ff1"
    "71b040550e0ce50ec11eb7344588f1a12e7cff13e23abd84e4e27c6c991388bfbd484bd48988361234130f7b5bb0"
    "02a1a4f64a0db952759cb49d0c3c77800fa270ed6e1bd94e2539a77ee988663c951fc022de0eb692488e903387fe"
    "3ad8f64546f215a926c72b75b3874250426cdbfa4936d36975f5b38ddb5d5c65fb9090bfebf8");

template <class Key>
std::span<const std::uint8_t> bytes_of(const Key& key) {
  return {reinterpret_cast<const std::uint8_t*>(&key), sizeof key};
}

// A key, a number, and its e-th power. The power comes from the host's own arithmetic, which no
// kernel uses.
template <int Bits>
struct KnownCase {
  PrivateKey<Bits> key{};
  Natural<Bits> root{};
  Natural<Bits> power{};

  KnownCase() noexcept {
    const auto part = [](std::size_t i) {
      return std::span{known_key<Bits>}.subspan(i * Bits / 16, Bits / 16);
    };
    auto fits = ct::Mask::from_public(true);
    const auto read = [&](std::size_t i) { return Number<Bits / 2>::read(part(i), fits); };
    const auto n = read(0).times(read(1));
    const auto modulus = reversed<std::array<std::uint8_t, Bits / 8>>(n);
    const std::array<std::uint8_t, 3> e{1, 0, 1};
    prepare(rsa::PrivateNumbers{modulus, e, part(0), part(1), part(2), part(3), part(4)}, key);

    auto plain = read(2).times(read(3));  // any number below n, taken as root * R
    auto raised = plain;
    plain.multiply(one<Bits>, n);
    for (int i = 0; i < 16; ++i) raised.multiply(raised, n);
    raised.multiply(plain, n);
    plain.write(root);
    raised.write(power);
  }
};

template <int Bits>
struct PrivateAnswer {
  static void pack(PrivateInput<Bits>& in, Packer& packer) noexcept {
    const KnownCase<Bits> known;
    in = {known.power, {}, packer.input(bytes_of(known.key))};
  }
  // Corrupts one half of the key, which the kernel's check of its result must catch.
  static void pack_bad(PrivateInput<Bits>& in, Packer& packer) noexcept {
    KnownCase<Bits> known;
    known.key.halves[1].exponent[0] ^= 2;
    in = {known.power, {}, packer.input(bytes_of(known.key))};
  }
  static bool check(const Power<Bits>& out, Unpacker /*unpacker*/) noexcept {
    return out.value == KnownCase<Bits>{}.root;
  }
};

template <int Bits>
struct PublicAnswer {
  static void pack(PublicInput<Bits>& in, Packer& packer) noexcept {
    const KnownCase<Bits> known;
    in = {known.root, packer.input(bytes_of(known.key.public_key))};
  }
  static bool check(const Power<Bits>& out, Unpacker /*unpacker*/) noexcept {
    return out.value == KnownCase<Bits>{}.power;
  }
};

}  // namespace gbp::detail::pkcs1
