// The part of signing that needs each scheme's types. It takes long to compile, so all else belongs
// in another file.

#include <tuple>
#include <utility>

#include "gbp/dispatcher.hpp"
#include "registry/dynamic_backend.hpp"
#include "schemes.hpp"
#include "signing/backend_signer.hpp"

namespace gbp::daemon {
namespace {

// Each of these makes an operation's request from a client's, which suits() has accepted.

template <class Curve>
Result<detail::nist::KeyAndDigest<Curve>> operation_request(
    const detail::nist::SigningKey<Curve>& key, const held::Request& request) {
  constexpr std::size_t size = typename Curve::Digest{}.size();
  return detail::nist::KeyAndDigest<Curve>{key,
                                           detail::to_ecdsa_digest<size>(request.input.bytes())};
}

Result<ed25519::KeyAndMessage> operation_request(const ed25519::SigningKey& key,
                                                 const held::Request& request) {
  if (request.input.bytes().size() > ed25519::longest_hashed_on_device) return Status::unsupported;
  return ed25519::KeyAndMessage{key, request.input};
}

template <int Bits>
Result<rsa::KeyAndDigest<Bits>> operation_request(const rsa::SigningKey<Bits>& key,
                                                  const held::Request& request) {
  const held::RequestHeader& header = request.header;
  const auto mask_hash = static_cast<sha::Hash>(header.mask_hash);
  const bool is_pss = header.scheme == held::Scheme::rsa_pss;
  const auto digest =
      sha::Digest::from_bytes(static_cast<sha::Hash>(header.hash), request.input.bytes());
  if (!digest || (is_pss && sha::size_of(mask_hash) == 0)) return Status::unsupported;  // SHA-3
  return rsa::KeyAndDigest<Bits>{
      key, *digest, is_pss ? rsa::Padding{rsa::Pss{header.salt_size, mask_hash}} : rsa::Pkcs1{}};
}

template <int Set>
Result<mldsa::KeyAndMessage<Set>> operation_request(const mldsa::SigningKey<Set>& key,
                                                    const held::Request& request) {
  const auto mu = bytes_as<mldsa::Mu>(request.input.bytes());
  if (!mu) return mu.status();
  return mldsa::KeyAndMessage<Set>{key, mldsa::Message::from_mu(*mu)};
}

template <class Scheme>
class SignerFor final : public BackendSigner {
  using Op = typename Scheme::Sign;

 public:
  SignerFor(registry::DynamicBackend& backend, const ServiceOptions& wanted)
      : BackendSigner{Op::name, Op::facts.cpu_cost},
        dispatcher_{backend, dispatcher_options(wanted, detail::priority_of<Op>(), *this)} {}

  Status prepare() override { return dispatcher_.prepare(); }
  void flush() noexcept override { dispatcher_.advance(); }
  bool shut_down(Clock::time_point limit) noexcept override { return dispatcher_.shut_down(limit); }

  bool submit(const std::shared_ptr<SigningJob>& job, Receiver& receiver) override {
    const auto* const prepared =
        state_of(job->material->signing_key()->key)
            ->template prepared<typename Scheme::SigningKey>(&Scheme::signing_key);
    if (prepared == nullptr) return false;
    auto converted = operation_request(*prepared, job->request);
    auto deliver = [this, job, &receiver](Result<typename Op::Response>&& result) {
      if (result.status() == Status::wrong_result) ++wrong_results;
      receiver.receive(job, result ? encode(*result) : openssl::Signature{});
    };
    return converted && dispatcher_.submit(std::move(*converted), std::move(deliver));
  }

 private:
  static openssl::Signature encode(const typename Op::Response& response) noexcept try {
    return Scheme::encode(response, openssl::Encoding::der);
  } catch (const std::bad_alloc&) {
    return {};
  }

  Dispatcher<Op, registry::DynamicBackend> dispatcher_;
};

template <class... Scheme>
BackendSigners signers_for(const std::tuple<Scheme...>* /*schemes*/,
                           registry::DynamicBackend& backend, const ServiceOptions& options) {
  BackendSigners signers;
  (signers.push_back(backend.runs(registry::kernel_id<typename Scheme::Sign::Kernel>)
                         ? std::make_unique<SignerFor<Scheme>>(backend, options)
                         : nullptr),
   ...);
  return signers;
}

}  // namespace

BackendSigners make_backend_signers(registry::DynamicBackend& backend, ServiceOptions options) {
  // A client has nothing else to fall back on, so the CPU soon takes over from a card that hangs.
  options.deadline = std::chrono::seconds{1};
  return signers_for(static_cast<const openssl::detail::Schemes*>(nullptr), backend, options);
}

}  // namespace gbp::daemon
