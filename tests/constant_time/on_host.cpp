// Runs every secret path with its secrets marked undefined, so that Valgrind reports each branch
// and address that depends on one. With the argument `branch`, `address` or `division` it runs that
// planted leak instead.

#include <valgrind/memcheck.h>

#include <cstdint>

namespace {
std::uint32_t declassified(std::uint32_t word) {
  VALGRIND_MAKE_MEM_DEFINED(&word, sizeof word);
  return word;
}
}  // namespace
#define GBP_DECLASSIFIED(word) ::declassified(word)

#include <algorithm>
#include <exception>
#include <iostream>
#include <string_view>
#include <vector>

#include "../common/host_block.hpp"
#include "aes_subjects.hpp"
#include "gbp/detail/cpu/cpu_kernel.hpp"
#include "gbp/detail/device_span/record_kernels.hpp"
#include "gbp/keystore.hpp"
#include "hash_subjects.hpp"
#include "leaks.hpp"
#include "mldsa_subjects.hpp"
#include "subjects.hpp"

namespace gbp::test {
namespace {

struct ThisThread {
  template <class K>
  Result<std::unique_ptr<Channel>> open(const ChannelOptions& wanted) {
    return {std::make_unique<detail::InlineChannel>(detail::CpuBatch::of<K>(wanted.capacity))};
  }
};

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error{otherwise};
}

// If the secrets did not reach each 32-byte field of the output, Valgrind was not watching them.
void require_tainted(std::span<const std::byte> output) {
  std::vector<std::uint8_t> undefined(output.size());
  require(VALGRIND_GET_VBITS(output.data(), undefined.data(), output.size()) == 1,
          "run this under Valgrind");
  for (std::size_t at = 0; at < undefined.size(); at += 32) {
    const auto field = std::span{undefined}.subspan(at, std::min(undefined.size() - at, 32UL));
    require(std::ranges::any_of(field, [](std::uint8_t bits) { return bits != 0; }),
            "an output does not depend on a secret");
  }
}

// The tensor cores' exponentiation, at a length that Valgrind gets through quickly.
template <class Power>
void raise_with(const Secrets& secrets) {
  auto tasks = secrets.make<TwoTasks<typename Power::Method>>();
  raise_on_host<Power>(std::span{&tasks, 1});
  require_tainted(std::as_bytes(std::span{tasks[1].result}));
}

void raise_in_residues(const Secrets& secrets) {
  using namespace detail;
  using OneWave = RnsGeometry<1, 1, 1, 1, 1>;
  raise_with<RnsPower<RnsWindows<128>, OneWave>>(secrets);
  raise_with<RnsPower<RnsSquaresBesideProducts<128>, OneWave>>(secrets);
  raise_with<RnsWarpgroupPower<RnsWindows<64, 2, 2>, 1>>(secrets);
  raise_with<RnsWarpgroupPower<RnsWindows<128, 2, 2>, 2>>(secrets);
}

using Nonce = p256::SignPrecomputedUnsafeIfCloned::Kernel::Out;

// Never inlined, as test_host.py allows the keystore's divisions in this function and not in its
// caller.
[[gnu::noinline]] Once<Nonce> through_a_keystore(Nonce nonce) {
  Keystore<Nonce> stock{1};
  require(stock.put({&nonce, 1}) == 1, "the keystore took nothing");
  return stock.take();
}

void sign_from_stock(const Secrets& secrets) {
  Once<Nonce> nonce = through_a_keystore({secrets.nist_scalar(), secrets.nist_scalar()});
  const auto key = p256::SigningKey::prepare(
      detail::nist::write_number<p256::PrivateKey>(secrets.nist_scalar()));
  p256::Signature signature{};
  require(p256::SignPrecomputedUnsafeIfCloned::finish(
              std::move(nonce), {*key, secrets.make<p256::Digest>()}, signature) == Status::ok,
          "no signature");
  require_tainted(std::as_bytes(std::span{signature}));
  const p256::PublicKey point = key->public_key();
  require_tainted(std::as_bytes(std::span{point}));
}

void sign_long_message(const Secrets& secrets) {
  const ed25519::KeyAndMessage request{
      *ed25519::SigningKey::prepare(secrets.make<ed25519::PrivateKey>()),
      secrets.make<std::array<std::uint8_t, ed25519::longest_hashed_on_device + 1>>()};
  detail::TypedChannel<ed25519::Sign::Kernel> channel{
      std::move(*ThisThread{}.open<ed25519::Sign::Kernel>({{1}})), {1}};
  detail::BatchPacker packer = channel.packer();
  require(
      channel.add_item(
          packer, [&](auto& in) { return ed25519::Sign::pack(request, in, packer); }) == Status::ok,
      "not packed");
  channel.launch(packer.used(), Shape::throughput);
  ed25519::Signature signature{};
  require(ed25519::Sign::unpack(channel.outs()[0], channel.unpacker(), request, signature) ==
              Status::ok,
          "no signature");
  require_tainted(std::as_bytes(std::span{signature}));
}

template <int Bits>
void prepare_rsa_request(const Secrets& secrets) {
  using namespace detail::pkcs1;
  const auto n = reversed<rsa::Block<Bits>>(KnownCase<Bits>{}.key.public_key.n.value);
  const std::array<std::uint8_t, 3> e{1, 0, 1};
  auto numbers = known_key<Bits>;
  secrets.mark(numbers);
  const auto part = [&](std::size_t i) {
    return std::span{numbers}.subspan(i * Bits / 16, Bits / 16);
  };
  const auto key =
      rsa::SigningKey<Bits>::prepare({n, e, part(0), part(1), part(2), part(3), part(4)});
  require_tainted(std::as_bytes(std::span{detail::KeyAccess::prepared(*key)->halves}));

  typename rsa::Private<Bits>::Request request{*key, {}};
  secrets.mark(request.block);
  const Extent capacity{1, 4096, 0};
  const detail::TypedChannel<PrivateKernel<Bits>> channel{
      std::move(*ThisThread{}.open<PrivateKernel<Bits>>({capacity})), capacity};
  detail::BatchPacker packer = channel.packer();
  const auto pack = [&](auto& in) { return rsa::Private<Bits>::pack(request, in, packer); };
  require(channel.add_item(packer, pack) == Status::ok, "not packed");
}

template <int Set>
void decapsulate_on_this_thread(const Secrets& secrets) {
  detail::fips203::CpuKey<detail::fips203::MlKem<Set>> key;
  key.generate(secrets.make<mlkem::PrivateKey<Set>>());
  require(key.import(key.expanded_key()), "a key fails its check");
  mlkem::SharedSecret secret{};
  key.decapsulate(secrets.make<mlkem::Ciphertext<Set>>(), secret);
  require_tainted(std::as_bytes(std::span{secret}));
}

void compare_secrets(const Secrets& secrets) {
  using Mac = hmac::Mac<sha::Hash::sha256>;
  const auto mac = secrets.make<Mac>();
  const auto seed = secrets.make<Seed>();
  const std::array<std::uint8_t, 32> plain = seed;
  require(seed == Seed{plain} && seed == plain && plain == seed, "equal secrets differ");
  require(mac.matches(secrets.make<std::array<std::uint8_t, 32>>()), "equal MACs differ");
}

// What a device-span call does to RSA's input before the kernel, and to its output after.
void assemble_number(const Secrets& secrets) {
  using namespace detail;
  using Number = std::array<std::uint32_t, 64>;
  const auto request = secrets.make<Number>();
  const Number prototype{};
  Number modulus{};
  modulus.fill(~0U);
  Number record{};
  Status verdict{};
  Status status{};
  const RecordJob order{.layout = {.modulus = 0},
                        .request_size = sizeof request,
                        .record_size = sizeof record,
                        .response_size = sizeof record,
                        .prototype = prototype.data(),
                        .first_status = &status,
                        .arena = reinterpret_cast<std::uint8_t*>(modulus.data()),
                        .records = record.data(),
                        .request_statuses = &verdict};
  const detail::Batch batch{1, &request, &status, &status, &record, &order};
  run_on_cpu<BuildRecordsKernel>(batch, 0, 1, Shape::throughput, {});
  status = Status::ok;
  run_on_cpu<FinalizeKernel>(batch, 0, 1, Shape::throughput, {});
  require(status == Status::ok, "a number was refused");
  require_tainted(std::as_bytes(std::span{record}));
}

template <int Set>
void sign_long_message_with_mldsa(const Secrets& secrets) {
  using Sign = mldsa::Sign<Set>;
  const typename Sign::Request request{
      *mldsa::SigningKey<Set>::prepare(secrets.make<mldsa::PrivateKey<Set>>()),
      secrets.make<std::array<std::uint8_t, mldsa::longest_hashed_on_device + 1>>()};
  ThisThread backend;
  const auto pack = [&](auto& in, Packer& packer) {
    require(Sign::pack(request, in, packer) == Status::ok, "not packed");
    secrets.mark(in.draw);
  };
  run_batches<typename Sign::Kernel>(backend, 1, pack, &require_tainted);
}

}  // namespace
}  // namespace gbp::test

int main(int argc, char** argv) try {
  using namespace gbp::test;
  const auto mark = [](std::span<std::byte> bytes) {
    VALGRIND_MAKE_MEM_UNDEFINED(bytes.data(), bytes.size());
  };
  const auto fill = [&](std::span<std::byte> bytes) {
    std::ranges::fill(bytes, std::byte{0x5b});
    mark(bytes);
  };
  const Secrets secrets{fill, mark};
  const std::string_view leak = argc == 2 ? argv[1] : "";
  const auto ignore = [](std::span<const std::byte>) {};
  ThisThread backend;
  if (leak == "branch") {
    run_both_shapes<LeakByBranch>(backend, 1, secrets, ignore);
  } else if (leak == "address") {
    run_both_shapes<LeakByAddress>(backend, 1, secrets, ignore);
  } else if (leak == "division") {
    run_both_shapes<LeakByDivision>(backend, 1, secrets, ignore);
  } else {
    BuiltinSecretKernels::run(backend, 1, secrets, &require_tainted);
    of_hashes::run_kernels(backend, 1, secrets, &require_tainted);
    of_aes::run_kernels(backend, 1, secrets, &require_tainted);
    sign_long_message_with_mldsa<44>(secrets);
    sign_long_message_with_mldsa<65>(secrets);
    sign_long_message_with_mldsa<87>(secrets);
    raise_in_residues(secrets);
    compare_secrets(secrets);
    assemble_number(secrets);
    sign_from_stock(secrets);
    sign_long_message(secrets);
    prepare_rsa_request<2048>(secrets);
    prepare_rsa_request<3072>(secrets);
    prepare_rsa_request<4096>(secrets);
    decapsulate_on_this_thread<512>(secrets);
    decapsulate_on_this_thread<768>(secrets);
    decapsulate_on_this_thread<1024>(secrets);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
