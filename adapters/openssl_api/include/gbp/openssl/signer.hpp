// Signs and verifies messages with any key, in batches. Include gbp/openssl.hpp.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "gbp/buffer.hpp"
#include "gbp/completion_queue.hpp"
#include "gbp/openssl/backends.hpp"
#include "gbp/openssl/detail/job.hpp"
#include "gbp/openssl/keys.hpp"
#include "gbp/ops/rsa.hpp"
#include "gbp/ops/sha.hpp"
#include "gbp/options.hpp"
#include "gbp/ticket.hpp"

namespace gbp::openssl {

// How an ECDSA signature is written. RSA, EdDSA and ML-DSA have one form, which both of these give.
enum class Encoding : std::uint8_t {
  der,  // as in X.509, TLS and `openssl dgst`
  raw,  // r and then s, each as long as the curve's order, as in JWS and COSE
};

// A member that does not suit the key makes the request `invalid_input`.
struct Parameters {
  Encoding encoding = Encoding::der;
  // By default SHA-256, or SHA-384 or SHA-512 on a larger curve. EdDSA and ML-DSA take none.
  std::optional<sha::Hash> hash{};
  // For RSA, in place of PKCS #1 v1.5.
  std::optional<rsa::Pss> pss{};
};

using Signature = std::vector<std::uint8_t>;

struct KeyAndMessage {
  PrivateKey key;
  Buffer message;
  Parameters parameters{};
};

// A signature to verify, with its public key and message.
struct Claim {
  PublicKey key;
  Buffer signature;
  Buffer message;
  Parameters parameters{};
};

// How many requests the chosen back end has answered, and how many OpenSSL has.
struct Usage {
  std::uint64_t backend = 0;
  std::uint64_t openssl = 0;
};

// A Signer or a Verifier. Its members do what a Dispatcher's of the same names do, and any threads
// may call them.
//
// OpenSSL computes what the back end cannot, and all that the back end fails. Unless the back end
// was asked for by name, OpenSSL also computes while so few requests are in flight that it is the
// quicker.
template <class RequestType, class ResponseType>
class GBP_EXPORT SignatureService {
 public:
  using Request = RequestType;
  using Response = ResponseType;

  // Has the back end choose, if it has not yet. That must outlive this. The options are those of
  // its dispatchers on that back end, and must have `own_threads`; otherwise it throws
  // std::invalid_argument.
  explicit SignatureService(AutoBackend& backend, const Options& options = {});
  SignatureService(const SignatureService&) = delete;
  SignatureService& operator=(const SignatureService&) = delete;
  ~SignatureService();

  Result<Response> call(const Request& request);

  template <std::invocable<Result<Response>&&> Callback>
  Result<Ticket> submit(Request request, Callback&& on_done) {
    return start(make_job(std::move(request), std::forward<Callback>(on_done)), nullptr);
  }
  template <std::invocable<Result<Response>&&> Callback>
  Result<Ticket> submit(Request request, CompletionQueue& queue, Callback&& on_done) {
    return start(make_job(std::move(request), std::forward<Callback>(on_done)), &queue);
  }

  auto async(Request request) {
    return detail::SubmitAwaitable<SignatureService>{*this, nullptr, std::move(request)};
  }
  auto async(Request request, CompletionQueue& queue) {
    return detail::SubmitAwaitable<SignatureService>{*this, &queue, std::move(request)};
  }

  Status run(std::span<const Request> requests, std::span<Response> responses,
             std::span<Status> statuses);

  Status wait_for_room(std::chrono::steady_clock::time_point limit = detail::never);

  [[nodiscard]] Usage usage() const noexcept;

 private:
  class Routes;
  using Job = detail::Job<Request, Response>;

  template <class Callback>
  static std::shared_ptr<Job> make_job(Request&& request, Callback&& on_done) {
    return std::make_shared<detail::JobWith<Request, Response, std::decay_t<Callback>>>(
        std::move(request), std::forward<Callback>(on_done));
  }

  Result<Ticket> start(std::shared_ptr<Job> job, CompletionQueue* queue);

  std::unique_ptr<Routes> routes_;
};

// Hashes a message and signs it.
using Signer = SignatureService<KeyAndMessage, Signature>;

// Succeeds if the signature is valid. One that is not, or is malformed, is `bad_signature`.
using Verifier = SignatureService<Claim, Nothing>;

// Exported by name, as an instance is otherwise as hidden as its arguments.
extern template class GBP_EXPORT SignatureService<KeyAndMessage, Signature>;
extern template class GBP_EXPORT SignatureService<Claim, Nothing>;

}  // namespace gbp::openssl
