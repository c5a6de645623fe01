#include "vectors.hpp"

#include <map>
#include <string>

#include "subjects.hpp"

namespace gbp::test::of_hashes {
namespace {

// Each hash's vectors make one batch. Some MACs are truncated.
void check_file(const std::string& file, const std::string& prefix, const std::string& answer) {
  UnderTest test;
  std::map<std::string, std::vector<Vector>> by_name;
  for (const Vector& vector : read_vectors(file)) {
    std::string name = prefix + vector.fields.at("hash");
    std::ranges::replace(name, '-', '_');
    by_name[name].push_back(vector);
  }
  for (const auto& [name, vectors] : by_name) {
    const Subject& subject = subject_named(name);
    std::vector<Case> cases;
    for (const Vector& vector : vectors) {
      cases.push_back({vector.bytes("msg"), subject.is_mac() ? vector.bytes("key") : ByteString{},
                       vector.bytes(answer).size()});
    }
    for (const Shape shape : subject.shapes()) {
      auto found = subject.run(test, cases, shape);
      for (std::size_t i = 0; i < cases.size(); ++i) {
        CAPTURE(vectors[i].fields.at("id"));
        if (subject.is_mac()) found[i].bytes.resize(cases[i].output_size);
        CHECK((found[i] == Found{Status::ok, vectors[i].bytes(answer)}));
      }
    }
  }
}

TEST_SUITE("vectors") {
  TEST_CASE("NIST's SHA-1 and SHA-2") { check_file("sha1_sha2.txt", "", "digest"); }
  TEST_CASE("NIST's SHA-3") { check_file("sha3.txt", "", "digest"); }
  TEST_CASE("NIST's SHAKE") { check_file("shake.txt", "", "out"); }
  TEST_CASE("NIST's HMAC") { check_file("hmac.txt", "hmac_", "mac"); }
}

}  // namespace
}  // namespace gbp::test::of_hashes
