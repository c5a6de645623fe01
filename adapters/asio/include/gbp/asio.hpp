// Requests as asynchronous operations of Asio, 1.19 or later. Define GBP_BOOST_ASIO for the one in
// Boost, 1.77 or later.
//
//   const auto signature = co_await gbp::async_call(signer, {key, message}, asio::use_awaitable);
#pragma once

#include <memory>
#include <utility>

#include "gbp/detail/asio_call.hpp"

namespace gbp {

// Submits a request to a Dispatcher with its own threads, a Signer or a Verifier, and completes
// with `void(Result<Response>)` on the handler's executor, never before this has returned.
//
// If the target has no room, the call waits its turn instead of failing with `queue_full`. Any kind
// of cancellation abandons the request, and completes the call with `cancelled`. The target must
// outlive the call, unless the executor's context has stopped for good.
template <class Target, class Token>
auto async_call(Target& target, typename Target::Request request, Token&& token) {
  using Held = detail::Wiped<typename Target::Request>;
  // A token may keep the arguments for a while, in memory that nothing wipes.
  auto held = std::make_unique<Held>();
  held->value = std::move(request);
  detail::ct::wipe(request);
  const auto start = []<class Handler>(Handler handler, Target* to, std::unique_ptr<Held> what) {
    std::make_shared<detail::AsioCall<Target, Handler>>(*to, std::move(what), std::move(handler))
        ->start();
  };
  return detail::net::async_initiate<Token, void(Result<typename Target::Response>)>(
      start, token, &target, std::move(held));
}

}  // namespace gbp
