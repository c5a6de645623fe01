#include "support/rsa_keys.hpp"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <utility>

namespace gbp::support {
namespace {

using BigNumber = Handle<BIGNUM, BN_free>;
using BigScratch = Handle<BN_CTX, BN_CTX_free>;

BigNumber to_big_number(ByteView bytes) {
  BigNumber number{BN_bin2bn(bytes.data(), static_cast<int>(bytes.size()), nullptr)};
  require(number != nullptr, "cannot make a number");
  return number;
}

std::vector<std::uint8_t> to_big_endian(const BigNumber& number) {
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(BN_num_bytes(number.get())));
  BN_bn2bin(number.get(), bytes.data());
  return bytes;
}

// What one of OpenSSL's functions writes to its first argument.
BigNumber calculate(auto function, auto... arguments) {
  BigNumber result{BN_new()};
  require(result && function(result.get(), arguments...) == 1, "cannot calculate");
  return result;
}

// Null if there is none.
BigNumber inverse_of(const BigNumber& x, const BigNumber& modulus) {
  ERR_set_mark();
  BigNumber inverse{BN_mod_inverse(nullptr, x.get(), modulus.get(), nullptr)};
  ERR_pop_to_mark();
  return inverse;
}

// Whether each of start, start + 1 and so on has a factor below 2^16.
std::vector<bool> sieve_from(const BigNumber& start) {
  constexpr std::size_t size = 1U << 16;
  std::vector<bool> composite(size);
  std::vector<bool> divisible(size);
  for (std::size_t factor = 2; factor < size; ++factor) {
    if (composite[factor]) continue;
    for (std::size_t i = factor; i < size; i += factor) composite[i] = true;
    const std::size_t first = (factor - BN_mod_word(start.get(), factor)) % factor;
    for (std::size_t i = first; i < size; i += factor) divisible[i] = true;
  }
  return divisible;
}

// One Fermat test is ample for a large number that nobody chose.
std::vector<std::uint8_t> search_for_prime(int bits, unsigned index) {
  std::seed_seq seed{static_cast<unsigned>(bits), index};
  std::mt19937 random{seed};
  std::vector<std::uint8_t> bytes(static_cast<std::size_t>(bits) / 8);
  std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
  bytes.at(0) |= 0xc0;

  const BigScratch scratch{BN_CTX_new()};
  const BigNumber two = to_big_number(std::array<std::uint8_t, 1>{2});
  BigNumber x = to_big_number(bytes);
  for (const bool divisible : sieve_from(x)) {
    if (!divisible) {
      const BigNumber power = calculate(BN_mod_exp, two.get(), x.get(), x.get(), scratch.get());
      if (BN_is_word(power.get(), 2) == 1) return to_big_endian(x);
    }
    x = calculate(BN_add, x.get(), BN_value_one());
  }
  throw std::runtime_error{"cannot find a prime"};
}

}  // namespace

std::optional<RsaNumbers> rsa_numbers(ByteView p, ByteView q, ByteView e) {
  const BigScratch scratch{BN_CTX_new()};
  const BigNumber first = to_big_number(p);
  const BigNumber second = to_big_number(q);
  const BigNumber exponent = to_big_number(e);
  const BigNumber first_order = calculate(BN_sub, first.get(), BN_value_one());
  const BigNumber second_order = calculate(BN_sub, second.get(), BN_value_one());
  const BigNumber totient = calculate(BN_mul, first_order.get(), second_order.get(), scratch.get());
  const BigNumber common = calculate(BN_gcd, first_order.get(), second_order.get(), scratch.get());
  const BigNumber order = calculate(BN_div, nullptr, totient.get(), common.get(), scratch.get());
  const BigNumber d = inverse_of(exponent, order);
  const BigNumber qinv = inverse_of(second, first);
  if (!d || !qinv) return std::nullopt;
  return RsaNumbers{
      .n = to_big_endian(calculate(BN_mul, first.get(), second.get(), scratch.get())),
      .e = to_big_endian(exponent),
      .d = to_big_endian(d),
      .p = to_big_endian(first),
      .q = to_big_endian(second),
      .dp = to_big_endian(calculate(BN_nnmod, d.get(), first_order.get(), scratch.get())),
      .dq = to_big_endian(calculate(BN_nnmod, d.get(), second_order.get(), scratch.get())),
      .qinv = to_big_endian(qinv)};
}

const std::vector<std::uint8_t>& seeded_prime(int bits, unsigned index) {
  struct Search {
    std::once_flag done;
    std::vector<std::uint8_t> prime;
  };
  static std::mutex mutex;
  static std::map<std::pair<int, unsigned>, Search> searches;
  std::unique_lock lock{mutex};
  Search& search = searches[{bits, index}];
  lock.unlock();
  std::call_once(search.done, [&] { search.prime = search_for_prime(bits, index); });
  return search.prime;
}

RsaNumbers seeded_rsa_numbers(int bits) {
  auto numbers = rsa_numbers(seeded_prime(bits / 2, 0), seeded_prime(bits / 2, 1));
  if (!numbers) throw std::runtime_error{"these primes make no key"};
  return std::move(*numbers);
}

Key import_key(const Library& library, const RsaNumbers& numbers, const char* type,
               const OSSL_PARAM* options) {
  std::deque<std::vector<std::uint8_t>> little_endian;
  std::vector<OSSL_PARAM> list;
  const auto add = [&](const char* name, ByteView number) {
    if (number.empty()) return;
    auto& bytes = little_endian.emplace_back(number.rbegin(), number.rend());
    list.push_back(OSSL_PARAM_construct_BN(name, bytes.data(), bytes.size()));
  };
  add(OSSL_PKEY_PARAM_RSA_N, numbers.n);
  add(OSSL_PKEY_PARAM_RSA_E, numbers.e);
  add(OSSL_PKEY_PARAM_RSA_D, numbers.d);
  add(OSSL_PKEY_PARAM_RSA_FACTOR1, numbers.p);
  add(OSSL_PKEY_PARAM_RSA_FACTOR2, numbers.q);
  add(OSSL_PKEY_PARAM_RSA_EXPONENT1, numbers.dp);
  add(OSSL_PKEY_PARAM_RSA_EXPONENT2, numbers.dq);
  add(OSSL_PKEY_PARAM_RSA_COEFFICIENT1, numbers.qinv);
  for (; options != nullptr && options->key != nullptr; ++options) list.push_back(*options);
  list.push_back(OSSL_PARAM_construct_end());

  const KeyContext context{EVP_PKEY_CTX_new_from_name(library.get(), type, nullptr)};
  require(context && EVP_PKEY_fromdata_init(context.get()) == 1, "cannot set up an import");
  EVP_PKEY* key = nullptr;
  EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_KEYPAIR, list.data());
  return Key{key};
}

}  // namespace gbp::support
