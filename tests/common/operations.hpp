#pragma once

#include <cstdint>
#include <vector>

#include "gbp/dispatcher.hpp"
#include "kernels.hpp"

namespace gbp::test {

// A kernel's records as they are.
template <class K>
struct Online {
  static constexpr Dependency dependency = Dependency::full;
  using Kernel = K;
  using Request = typename K::In;
  using Response = typename K::Out;
};

using Square = Online<SquareKernel>;
constexpr u64 square_of(u32 value) { return u64{value} * value + 1; }

struct Reverse {
  static constexpr Dependency dependency = Dependency::full;
  static constexpr std::size_t unlucky_length = 13;
  using Kernel = ReverseKernel;
  using Request = std::vector<std::uint8_t>;
  struct Response {
    std::vector<std::uint8_t> bytes;
    u32 zeros = 0;
  };

  static Status pack(const Request& request, Kernel::In& in, Packer& packer) {
    in = {packer.input(request), packer.output(request.size())};
    return request.size() == unlucky_length ? Status::invalid_input : Status::ok;
  }
  static Status unpack(const Kernel::Out& out, Unpacker unpacker, const Request& /*request*/,
                       Response& response) {
    const auto bytes = unpacker.output(out.reversed);
    response = {{bytes.begin(), bytes.end()}, out.zeros};
    return Status::ok;
  }
};

struct Token {
  static constexpr Dependency dependency = Dependency::zero;
  using Kernel = TokenKernel;
  using Request = Nothing;
  using Response = TokenKernel::Out;
};

// Joins a request to a precomputed token.
struct Stamp {
  static constexpr Dependency dependency = Dependency::partial;
  using Kernel = TokenKernel;
  using Request = u32;
  struct Response {
    TokenKernel::Out token;
    u32 request;
  };

  static Status finish(Once<Kernel::Out> token, const Request& request,
                       Response& response) noexcept {
    response = {*token, request};
    return request == SquareKernel::poison ? Status::invalid_input : Status::ok;
  }
};

// What Dispatcher::run gives.
template <class Op>
struct Answers {
  std::vector<typename Op::Response> responses;
  std::vector<Status> statuses;
  Status overall = Status::pending;
};

template <class Op, class B>
Answers<Op> run_all(Dispatcher<Op, B>& dispatcher,
                    const std::vector<typename Op::Request>& requests) {
  Answers<Op> answers{std::vector<typename Op::Response>(requests.size()),
                      std::vector<Status>(requests.size()), Status::pending};
  answers.overall = dispatcher.run(requests, answers.responses, answers.statuses);
  return answers;
}

}  // namespace gbp::test
