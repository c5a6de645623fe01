// A Signer's and a Verifier's requests as operations. They hash, pad and encode in `pack` and
// `unpack`, so the workers share that work.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "held_route.hpp"
#include "schemes.hpp"

namespace gbp::openssl::detail {

// The request of all these operations.
template <class Request, class Response>
struct Work {
  std::shared_ptr<const Request> request;  // in a whole-span call, it owns nothing
  mutable Response response{};             // where ByOpenSsl's kernel writes
};

// The members that come from the built-in operation `Inner`.
template <class Inner>
struct Wrapping {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = arenas_of<Inner>();
  static constexpr Priority priority = priority_of<Inner>();
  static constexpr std::uint32_t largest_batch = [] {
    if constexpr (requires { Inner::largest_batch; }) return Inner::largest_batch;
    return Options{}.max_batch;
  }();
  using Kernel = typename Inner::Kernel;
  using SelfTest = typename Inner::SelfTest;
};

template <class S, class Request>
struct OnBackend;

template <class S>
struct OnBackend<S, KeyAndMessage> : Wrapping<typename S::Sign> {
  using Inner = typename S::Sign;
  using Request = Work<KeyAndMessage, Signature>;
  using Response = Signature;

  static Status pack(const Request& work, InOf<Inner>& in, Packer& packer) {
    const auto* const key =
        state_of(work.request->key)->template prepared<typename S::SigningKey>(&S::signing_key);
    return key == nullptr ? Status::unsupported
                          : Inner::pack(S::convert(*key, *work.request), in, packer);
  }

  // No inner `unpack` needs its request, for a message as short as scheme_for() allows.
  static Status unpack(const OutOf<Inner>& out, Unpacker unpacker, const Request& work,
                       Signature& signature) {
    typename Inner::Response made{};
    if constexpr (HasUnpack<Inner>) {
      if (const Status status = Inner::unpack(out, unpacker, typename Inner::Request{}, made);
          status != Status::ok)
        return status;
    } else {
      made = out;
    }
    signature = S::encode(made, work.request->parameters.encoding);
    return Status::ok;
  }
};

template <class S>
struct OnBackend<S, Claim> : Wrapping<typename S::Verify> {
  using Inner = typename S::Verify;
  using Request = Work<Claim, Nothing>;
  using Response = Nothing;

  static Status pack(const Request& work, InOf<Inner>& in, Packer& packer) {
    const auto claim = convert(*work.request);
    return claim ? Strategy<Inner>::pack({}, *claim, in, packer) : claim.status();
  }

  static Status unpack([[maybe_unused]] const OutOf<Inner>& out, [[maybe_unused]] Unpacker unpacker,
                       [[maybe_unused]] const Request& work, [[maybe_unused]] Nothing& verified) {
    if constexpr (HasUnpack<Inner>) {
      return Inner::unpack(out, unpacker, *convert(*work.request), verified);
    } else {
      return Status::ok;
    }
  }

 private:
  static Result<typename Inner::Request> convert(const Claim& claim) {
    const auto* const key =
        state_of(claim.key)->template prepared<typename S::VerifyingKey>(&S::verifying_key);
    if (key == nullptr) return Status::unsupported;
    return S::convert(*key, claim);
  }
};

// Has gbpd sign with a key that it holds. If that fails, compute() asks again and finds out why.
template <std::size_t Room>
struct ByHeldKey {
  using Inner = held::BatchedSign<Room>;
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::input;
  static constexpr std::uint32_t largest_batch = Room == held::short_signature ? 1024 : 128;
  using Kernel = typename Inner::Kernel;
  using Request = Work<KeyAndMessage, Signature>;
  using Response = Signature;

  static Status pack(const Request& work, held::InputRecord& in, Packer& packer) {
    const auto request = held_request(*work.request);
    return request ? Inner::pack(*request, in, packer) : request.status();
  }

  static Status unpack(const OutOf<Inner>& out, Unpacker /*unpacker*/, const Request& work,
                       Signature& signature) {
    if (out.outcome != held::Outcome::signature) return Status::unsupported;
    return accept_held_signature(*work.request, out.signature(), signature);
  }
};

// Has OpenSSL compute on the host back end's threads. The record is only the address of the
// request, which stays in its slot until the batch has ended.
template <class RequestType, class ResponseType>
struct ByOpenSsl {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr Arenas arenas = Arenas::none;
  using Request = Work<RequestType, ResponseType>;
  using Response = ResponseType;

  struct Kernel {
    using In = const Request*;
    using Out = Nothing;
    static Status run(const In& work, Nothing& /*out*/) {
      return compute(*work->request, work->response);
    }
  };

  static Status pack(const Request& work, const Request*& in, Packer& /*packer*/) noexcept {
    in = &work;
    return Status::ok;
  }
  static Status unpack(const Nothing& /*out*/, Unpacker /*unpacker*/, const Request& work,
                       Response& response) noexcept {
    response = std::move(work.response);
    return Status::ok;
  }
};

}  // namespace gbp::openssl::detail
