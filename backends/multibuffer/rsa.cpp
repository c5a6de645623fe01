// RSA through crypto_mb, with the same blinding and the same check of the result as on a GPU.

#include <crypto_mb/exp.h>
#include <crypto_mb/rsa.h>

#include <new>

#include "blinding.hpp"
#include "eight_way.hpp"

namespace gbp::detail::multibuffer {
namespace {

using pkcs1::Number;
using pkcs1::reversed;

// Borrows the thread's memory for crypto_mb's tables, and wipes it on destruction. Throws
// std::bad_alloc.
class Workspace {
 public:
  explicit Workspace(int size) : size_{static_cast<std::size_t>(size)} {
    static thread_local SecretPages pages;
    if (pages.size() < size_) pages = SecretPages{size_};
    data_ = reinterpret_cast<int8u*>(pages.data());
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { ct::wipe(data_, size_); }

  [[nodiscard]] int8u* data() const noexcept { return data_; }

 private:
  std::size_t size_;
  int8u* data_ = nullptr;
};

// The low `Bits` of the words.
template <int Bits, std::size_t Size>
Number<Bits> number_of(const std::array<u32, Size>& words) {
  Number<Bits> number;
  static_assert(sizeof number <= sizeof words);
  __builtin_memcpy(number.limbs.data(), words.data(), sizeof number);
  return number;
}

// Replaces each block by its power e.
template <int Bits>
mbx_status raise_to_e(Eight<rsa::Block<Bits>>& blocks,
                      const Eight<const pkcs1::PublicKey<Bits>*>& keys) {
  const auto n = each_of(keys, [](auto* key) { return number_of<Bits>(key->n.value); });
  if (std::ranges::all_of(
          keys, [](auto* key) { return key->e.bits == 17 && key->e.value[0] == 65537; })) {
    const mbx_RSA_Method* const method = mbx_RSA_pub65537_Method(Bits);
    const Workspace workspace{mbx_RSA_Method_BufSize(method)};
    return mbx_rsa_public_mb8(pointers<const int8u>(blocks).data(), pointers<int8u>(blocks).data(),
                              pointers<const int64u>(n).data(), Bits, method, workspace.data());
  }

  const auto e = each_of(keys, [](auto* key) { return number_of<Bits>(key->e.value); });
  const u32 longest = std::ranges::max(each_of(keys, [](auto* key) { return key->e.bits; }));
  auto x = each_of(blocks, [](auto& block) { return reversed<Number<Bits>>(block); });
  const int size = mbx_exp_BufferSize(Bits);
  const Workspace workspace{size};
  const mbx_status raised =
      mbx_exp_mb8(pointers<int64u>(x).data(), pointers<const int64u>(x).data(),
                  pointers<const int64u>(e).data(), static_cast<int>(std::max(longest, 1U)),
                  pointers<const int64u>(n).data(), Bits, workspace.data(), size);
  blocks = each_of(x, [](auto& power) { return reversed<rsa::Block<Bits>>(power); });
  return raised;
}

// A prepared key, back in the form of PKCS #1, but with the exponents of d - 1.
template <int Bits>
struct Factors {
  using Half = Number<Bits / 2>;

  explicit Factors(const pkcs1::PrivateKey<Bits>& key)
      : p{number_of<Bits / 2>(key.halves[0].prime.value)},
        q{number_of<Bits / 2>(key.halves[1].prime.value)},
        dp{number_of<Bits / 2>(key.halves[0].exponent)},
        dq{number_of<Bits / 2>(key.halves[1].exponent)},
        qinv{number_of<Bits / 2>(key.only_p)} {
    qinv.divide_exactly(q);
  }

  Half p, q, dp, dq, qinv;
};

// Replaces each block by its power d - 1.
template <int Bits>
mbx_status raise_to_d_minus_one(Eight<rsa::Block<Bits>>& blocks,
                                const Eight<const pkcs1::PrivateKey<Bits>*>& keys) {
  using Key = Factors<Bits>;
  const auto factors = each_of(keys, [](auto* key) { return Key{*key}; });
  const auto part = [&](std::size_t offset) { return pointers<const int64u>(factors, offset); };
  const mbx_RSA_Method* const method = mbx_RSA_private_crt_Method(Bits);
  const Workspace workspace{mbx_RSA_Method_BufSize(method)};
  return mbx_rsa_private_crt_mb8(pointers<const int8u>(blocks).data(),
                                 pointers<int8u>(blocks).data(), part(offsetof(Key, p)).data(),
                                 part(offsetof(Key, q)).data(), part(offsetof(Key, dp)).data(),
                                 part(offsetof(Key, dq)).data(), part(offsetof(Key, qinv)).data(),
                                 Bits, method, workspace.data());
}

// The blinding factor r, the same as the portable kernel draws.
template <int Bits>
auto random_limbs(const Draw& draw) {
  std::array<U512, Bits / 512> blocks{};
  for (u32 i = 0; i < blocks.size(); ++i) blocks[i] = expand(draw, i);
  return __builtin_bit_cast(Number<Bits>, blocks).limbs;
}

// Gives each item's x^d. Only a blinded number is reduced modulo the primes, and that reveals
// nothing about x.
template <int Bits>
mbx_status raise_to_d(const Group<pkcs1::PrivateKernel<Bits>>& group,
                      const Eight<const pkcs1::PrivateKey<Bits>*>& keys,
                      EightNumbers<Bits>& roots) {
  const auto limbs = [&](auto part) {
    return each_of(keys, [&](auto* key) { return number_of<Bits>(part(key->public_key)).limbs; });
  };
  const EightModuli<Bits> moduli{
      limbs([](auto& key) { return key.n.value; }), limbs([](auto& key) { return key.n.power; }),
      limbs([](auto& key) { return key.e.value; }),
      std::ranges::max(each_of(keys, [](auto* key) { return key->public_key.e.bits; }))};
  const auto r = each_of(group, [](auto item) { return random_limbs<Bits>(item.in().blinding); });
  roots = each_of(group, [](auto item) { return number_of<Bits>(item.in().x).limbs; });

  mbx_status raised = 0;
  auto raise = [&](EightNumbers<Bits>& numbers) {
    auto blocks = each_of(numbers, [](auto& number) { return reversed<rsa::Block<Bits>>(number); });
    raised = raise_to_d_minus_one<Bits>(blocks, keys);
    numbers = each_of(blocks, [](auto& block) { return reversed<Number<Bits>>(block).limbs; });
  };
  raise_blinded_with_ifma<Bits>(
      moduli, roots, r,
      [](EightNumbers<Bits>& numbers, void* erased) {
        (*static_cast<decltype(raise)*>(erased))(numbers);
      },
      &raise);
  return raised;
}

template <int Bits>
Eight<rsa::Block<Bits>> blocks_of(const auto& group) {
  return each_of(group, [](auto item) { return reversed<rsa::Block<Bits>>(item.in().x); });
}

constexpr Eight<Status> out_of_memory = [] {
  Eight<Status> all{};
  all.fill(Status::no_resources);
  return all;
}();

}  // namespace

template <int Bits>
struct EightWay<pkcs1::PublicKernel<Bits>> {
  using K = pkcs1::PublicKernel<Bits>;

  static Eight<Status> compute(const Group<K>& group, Eight<typename K::Out>& powers) try {
    auto blocks = blocks_of<Bits>(group);
    const mbx_status raised = raise_to_e<Bits>(
        blocks,
        each_of(group, [](auto item) { return &pkcs1::key_of<pkcs1::PublicKey<Bits>>(item); }));
    powers = each_of(blocks, [](auto& block) { return reversed<typename K::Out>(block); });
    return statuses_of(raised);
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
};

template <int Bits>
struct EightWay<pkcs1::PrivateKernel<Bits>> {
  using K = pkcs1::PrivateKernel<Bits>;
  static constexpr std::size_t stack_depth = 160U << 10;

  static Eight<Status> compute(const Group<K>& group, Eight<typename K::Out>& roots) {
    Eight<Status> statuses{};
    with_stack_wipe<stack_depth>([&] { statuses = compute_and_check(group, roots); });
    return statuses;
  }

  // Each result is checked with e, because one that is wrong modulo just one prime would reveal the
  // other.
  static Eight<Status> compute_and_check(const Group<K>& group, Eight<typename K::Out>& roots) try {
    const auto keys =
        each_of(group, [](auto item) { return &pkcs1::key_of<pkcs1::PrivateKey<Bits>>(item); });
    EightNumbers<Bits> numbers{};
    mbx_status raised = raise_to_d<Bits>(group, keys, numbers);
    auto blocks = each_of(numbers, [](auto& number) { return reversed<rsa::Block<Bits>>(number); });
    roots = each_of(blocks, [](auto& block) { return reversed<typename K::Out>(block); });
    raised |= raise_to_e<Bits>(blocks, each_of(keys, [](auto* key) { return &key->public_key; }));
    return each_lane([&](std::size_t lane) {
      const auto again = reversed<Number<Bits>>(blocks[lane]);
      const ct::Mask is_right = again.equals(number_of<Bits>(group[lane].in().x)) &
                                is_below(roots[lane].value, keys[lane]->public_key.n.value);
      // The verdict may be seen, because only a fault makes a result wrong.
      return succeeded(raised, lane) && is_right.declassify() ? Status::ok : Status::wrong_result;
    });
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
};

}  // namespace gbp::detail::multibuffer

GBP_MULTIBUFFER_KERNEL(gbp::rsa::Private<2048>::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::rsa::Private<3072>::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::rsa::Private<4096>::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::rsa::Public<2048>::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::rsa::Public<3072>::Kernel);
GBP_MULTIBUFFER_KERNEL(gbp::rsa::Public<4096>::Kernel);
