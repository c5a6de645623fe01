#include "gbp/ops/aes.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "support/handles.hpp"
#include "symmetric_trials.hpp"

namespace gbp::bench {
namespace {
namespace of_aes {

using Input = std::span<const std::uint8_t>;
using Output = std::span<std::uint8_t>;

constexpr std::size_t tag_size = 16;

// One context, which is given a new key for each message.
class OpenSslCipher {
 public:
  OpenSslCipher(const char* cipher, bool encrypts) : encrypts_{encrypts} {
    const support::Handle<EVP_CIPHER, EVP_CIPHER_free> fetched{
        EVP_CIPHER_fetch(nullptr, cipher, nullptr)};
    support::require(EVP_CipherInit_ex2(context(), fetched.get(), nullptr, nullptr,
                                        encrypts ? 1 : 0, nullptr) == 1,
                     cipher);
  }

  // Both return what they wrote, which is nothing if they failed. CBC has no final step, so it is
  // not padded; but it decrypts its last block only with padding off.
  Output operator()(const aes::Message& message, Output output) const {
    const Input input = message.input.bytes();
    const bool done = start(message) &&
                      (encrypts_ || EVP_CIPHER_CTX_set_padding(context(), 0) == 1) &&
                      update(input, output);
    return output.first(done ? input.size() : 0);
  }

  Output operator()(const aes::GcmMessage& message, Output output) const {
    const Input input = message.input.bytes();
    const std::size_t size = input.size() - (encrypts_ ? 0 : tag_size);
    const auto move_tag = [&](int control) {
      return EVP_CIPHER_CTX_ctrl(context(), control, tag_size, &output[size]) == 1;
    };
    std::ranges::copy(input.subspan(size), &output[size]);
    int written = 0;
    const bool done = start(message) && update(input.first(size), output) &&
                      (encrypts_ || move_tag(EVP_CTRL_AEAD_SET_TAG)) &&
                      EVP_CipherFinal_ex(context(), &output[size], &written) == 1 &&
                      (!encrypts_ || move_tag(EVP_CTRL_AEAD_GET_TAG));
    return output.first(done ? size + (encrypts_ ? tag_size : 0) : 0);
  }

 private:
  [[nodiscard]] EVP_CIPHER_CTX* context() const { return context_.get(); }

  [[nodiscard]] bool start(const auto& message) const {
    return EVP_CipherInit_ex2(context(), nullptr, message.key.bytes().data(),
                              message.iv.bytes().data(), -1, nullptr) == 1;
  }

  [[nodiscard]] bool update(Input input, Output output) const {
    int written = 0;
    return EVP_CipherUpdate(context(), output.data(), &written, input.data(),
                            static_cast<int>(input.size())) == 1;
  }

  std::shared_ptr<EVP_CIPHER_CTX> context_{EVP_CIPHER_CTX_new(), &EVP_CIPHER_CTX_free};
  bool encrypts_;
};

template <class Op>
Symmetric<Op> subject(const char* cipher, std::size_t key_size) {
  using Request = typename Op::Request;
  constexpr bool opens = std::is_base_of_v<aes::GcmOpen, Op>;
  constexpr bool encrypts = !opens && !std::is_base_of_v<aes::CbcDecrypt, Op>;
  constexpr std::size_t iv_size = std::is_same_v<Request, aes::GcmMessage> ? 12 : 16;
  const auto answer = [=](const Request& request, bool forwards) {
    std::vector<std::uint8_t> output(request.input.bytes().size() + tag_size);
    return Buffer{OpenSslCipher{cipher, forwards}(request, output)};
  };
  return {[=](Input message, Input random) {
            Request request{random.first(key_size), random.last(iv_size), message};
            if (opens) request.input = answer(request, true);
            return request;
          },
          [=](const Request& request, const Buffer& response) {
            return std::ranges::equal(answer(request, encrypts).bytes(), response.bytes());
          },
          [=] {
            return [reference = OpenSslCipher{cipher, encrypts}](const Request& request,
                                                                 Output output) {
              return !reference(request, output).empty();
            };
          }};
}

// A row's name has the key's size in it.
struct Ctr128 : aes::Ctr {
  static constexpr std::string_view name = "aes128_ctr";
};
struct CbcEncrypt128 : aes::CbcEncrypt {
  static constexpr std::string_view name = "aes128_cbc_encrypt";
};
struct CbcDecrypt128 : aes::CbcDecrypt {
  static constexpr std::string_view name = "aes128_cbc_decrypt";
};
struct GcmSeal128 : aes::GcmSeal {
  static constexpr std::string_view name = "aes128_gcm";
};
struct GcmOpen128 : aes::GcmOpen {
  static constexpr std::string_view name = "aes128_gcm_open";
};
struct GcmSeal256 : aes::GcmSeal {
  static constexpr std::string_view name = "aes256_gcm";
};

template <class Op>
SymmetricRows<Op> rows(Machine& machine, const char* cipher, std::size_t key_size = 16) {
  return {machine, subject<Op>(cipher, key_size)};
}

}  // namespace of_aes
}  // namespace

void add_aes(Machine& machine) {
  using namespace of_aes;
  const auto gcm = rows<GcmSeal128>(machine, "AES-128-GCM");
  const auto cbc = rows<CbcEncrypt128>(machine, "AES-128-CBC");
  rows<Ctr128>(machine, "AES-128-CTR").standard();
  gcm.standard();
  gcm.pinned();
  rows<GcmOpen128>(machine, "AES-128-GCM").standard();
  rows<GcmSeal256>(machine, "AES-256-GCM", 32).standard();
  cbc.standard();
  rows<CbcDecrypt128>(machine, "AES-128-CBC").standard();
  gcm.grid();
  cbc.grid();
}

}  // namespace gbp::bench
