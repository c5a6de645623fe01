// AES against NIST's vectors.

#include "vectors.hpp"
#include "cases.hpp"

namespace gbp::test::of_aes {
namespace {

template <class... Op>
void check_file(const std::string& name) {
  std::vector<Case> cases;
  std::vector<Status> expected;
  for (const Vector& vector : read_vectors(name)) {
    Case one{vector.bytes("key"), vector.bytes("iv"), vector.bytes("pt")};
    one.ciphertext = vector.bytes("ct");
    if (vector.fields.contains("tag")) {
      const Data tag = vector.bytes("tag");
      one.associated_data = vector.bytes("aad");
      one.tag_size = static_cast<std::uint32_t>(tag.size());
      one.ciphertext.insert(one.ciphertext.end(), tag.begin(), tag.end());
    }
    cases.push_back(one);
    const bool is_valid = !vector.fields.contains("result") || vector.is_valid();
    expected.push_back(is_valid ? Status::ok : Status::bad_tag);
  }
  UnderTest test;
  (check_cases<Op>(test, cases, expected), ...);
}

TEST_SUITE("vectors") {
  TEST_CASE("CTR") {
    check_file<Ctr>("aes_ctr.txt");
    check_file<Ctr>("aes_ctr_sp800_38a.txt");
  }
  TEST_CASE("CBC") { check_file<CbcEncrypt, CbcDecrypt>("aes_cbc.txt"); }
  TEST_CASE("GCM") {
    check_file<GcmSeal, GcmOpen>("aes_gcm_encrypt.txt");
    check_file<GcmOpen>("aes_gcm_decrypt.txt");
  }
}

}  // namespace
}  // namespace gbp::test::of_aes
