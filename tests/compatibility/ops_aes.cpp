#include <gbp/ops/aes.hpp>

#include <concepts>
#include <gbp/dispatcher.hpp>
#include <gbp/host.hpp>

#include "check.hpp"

using namespace gbp::aes;
using gbp::Status;

static_assert(Ctr::name == "aes_ctr" && GcmSeal::name == "aes_gcm_seal");
static_assert(GcmOpen::name == "aes_gcm_open" && gbp::longest_message >= 16U << 20);
static_assert(CbcEncrypt::name == "aes_cbc_encrypt" && CbcDecrypt::name == "aes_cbc_decrypt");
static_assert(std::same_as<CbcEncrypt::Request, Message> &&
              std::same_as<CbcDecrypt::Response, gbp::Buffer>);
static_assert(std::same_as<Ctr::DeviceRequest, DeviceMessage>);
static_assert(std::same_as<GcmOpen::DeviceRequest, DeviceGcmMessage>);
static_assert(std::same_as<GcmOpen::DeviceResponse, gbp::Slice>);

constexpr DeviceMessage plain{{1, 0}, {2, 0}, {3, 0}, {4, 0}};
static_assert(plain.key.offset == 1 && plain.iv.offset == 2 && plain.input.offset == 3);
static_assert(DeviceMessage{.key = {}, .iv = {}, .input = {}, .output = {4, 0}}.output.offset == 4);
constexpr DeviceGcmMessage gcm{{1, 0}, {2, 0}, {3, 0}, {4, 0}, {5, 0}, 12};
static_assert(gcm.key.offset == 1 && gcm.iv.offset == 2 && gcm.input.offset == 3);
static_assert(gcm.output.offset == 4 && gcm.associated_data.offset == 5 && gcm.tag_size == 12);
static_assert(DeviceGcmMessage{.associated_data = {5, 0}}.tag_size == 16);

// The known answers are OpenSSL's.
int main() {
  const std::vector<std::uint8_t> key = ascii("a key of 16 byte");
  const std::vector<std::uint8_t> iv = ascii("twelve bytes");
  const std::vector<std::uint8_t> plaintext = ascii("abc");
  const std::vector<std::uint8_t> associated_data = ascii("z");

  gbp::Host backend;
  gbp::Dispatcher<gbp::aes::GcmSeal, gbp::Host> seal{backend};
  gbp::Dispatcher<gbp::aes::GcmOpen, gbp::Host> open{backend};

  const auto sealed = seal.call({key, iv, plaintext, associated_data});
  const auto opened = open.call({key, iv, *sealed, associated_data});
  CHECK(spells(sealed->bytes(), "2217c2a2247c73359654d621d48234932b8bed") &&
        spells(opened->bytes(), "616263"));
  CHECK(open.call({key, iv, *sealed}).status() == Status::bad_tag);
  CHECK(seal.call(GcmMessage{key, iv, plaintext, {}, 12})->bytes().size() == 15);
  const GcmMessage odd{.key = key, .iv = iv, .input = {}, .associated_data = {}, .tag_size = 5};
  CHECK(seal.call(odd).status() == Status::invalid_input);

  gbp::Dispatcher<Ctr, gbp::Host> ctr{backend};
  const std::vector<std::uint8_t> counter(16);
  const gbp::Buffer encrypted = *ctr.call(Message{key, counter, plaintext});
  CHECK(spells(encrypted.bytes(), "d9ce28"));
  CHECK(spells(ctr.call({.key = key, .iv = counter, .input = encrypted})->bytes(), "616263"));
  return 0;
}
