#include <string>

#include "cases.hpp"
#include "vectors.hpp"

namespace gbp::test::of_mlkem {
namespace {

using namespace fips203;

template <class P>
std::vector<Vector> vectors_for(const std::string& file) {
  if (P::is_round_3) return read_vectors("kyber768_r3.txt");
  auto vectors = read_vectors(file);
  std::erase_if(vectors, [](const Vector& vector) {
    return vector.fields.at("param") != "ml-kem-" + std::to_string(set_of<P>);
  });
  REQUIRE(!vectors.empty());
  return vectors;
}

// Runs request_of(vector) for each in one batch, and calls check(vector, status, response).
template <class Op>
void run_vectors(const std::vector<Vector>& vectors, auto request_of, auto check) {
  std::vector<typename Op::Request> requests;
  requests.reserve(vectors.size());
  for (const Vector& vector : vectors) requests.push_back(request_of(vector));
  const auto answers = UnderTest{}.run_both<Op>(requests);
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    CAPTURE(vectors[i].fields.at("id"));
    check(vectors[i], answers.statuses[i], answers.responses[i]);
  }
}

TEST_SUITE("vectors") {
  TEST_CASE_TEMPLATE("published keys", P, Set512, Set768, Set1024, Kyber768) {
    run_vectors<KeygenFromSeed<P>>(
        vectors_for<P>("mlkem_keygen.txt"),
        [](const Vector& v) { return v.bytes<PrivateKey<P>>("d", "z"); },
        [](const Vector& v, Status, const ExpandedKey<P>& key) {
          CHECK(key == v.bytes<ExpandedKey<P>>("dk"));
          CHECK(public_key_of(key) == v.bytes<PublicKey<P>>("ek"));
        });
  }

  TEST_CASE_TEMPLATE("published encapsulations", P, Set512, Set768, Set1024, Kyber768) {
    run_vectors<Encaps<P>>(
        vectors_for<P>("mlkem_encaps.txt"),
        [](const Vector& v) {
          return typename Encaps<P>::Request{v.bytes<PublicKey<P>>("ek"), v.bytes<Message>("m")};
        },
        [](const Vector& v, Status, const Encapsulation<P>& sent) {
          CHECK(sent.ciphertext == v.bytes<Ciphertext<P>>("ct"));
          CHECK(sent.secret == v.bytes<SharedSecret>("ss"));
        });
  }

  TEST_CASE_TEMPLATE("published decapsulations", P, Set512, Set768, Set1024, Kyber768) {
    run_vectors<DecapsExpanded<P>>(
        vectors_for<P>("mlkem_decaps.txt"),
        [](const Vector& v) {
          return typename DecapsExpanded<P>::Request{v.bytes<ExpandedKey<P>>("dk"),
                                                     v.bytes<Ciphertext<P>>("ct")};
        },
        [](const Vector& v, Status, const SharedSecret& secret) {
          CHECK(secret == v.bytes<SharedSecret>("ss"));
        });
  }

  TEST_CASE_TEMPLATE("published checks of keys", P, Set512, Set768, Set1024) {
    const auto check = [](const Vector& v, Status status, const auto& /*response*/) {
      CHECK(status == (v.is_valid() ? Status::ok : Status::invalid_input));
    };
    run_vectors<Encaps<P>>(
        vectors_for<P>("mlkem_ek_check.txt"),
        [](const Vector& v) {
          CHECK(mlkem::is_valid(v.bytes<PublicKey<P>>("ek")) == v.is_valid());
          return typename Encaps<P>::Request{v.bytes<PublicKey<P>>("ek"), Message{}};
        },
        check);
    run_vectors<DecapsExpanded<P>>(
        vectors_for<P>("mlkem_dk_check.txt"),
        [](const Vector& v) {
          return typename DecapsExpanded<P>::Request{v.bytes<ExpandedKey<P>>("dk"), {}};
        },
        check);
  }
}

}  // namespace
}  // namespace gbp::test::of_mlkem
