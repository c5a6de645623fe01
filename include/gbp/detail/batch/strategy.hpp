// The three strategies, as the two conversions in which they differ: request to kernel input, and
// kernel output to response.
#pragma once

#include <exception>
#include <utility>

#include "gbp/concepts.hpp"

namespace gbp::detail {

template <class Op, Dependency = Op::dependency>
struct Strategy;

// Online: the kernel computes the response from the request.
template <class Op>
struct Strategy<Op, Dependency::full> {
  static Status pack(const typename Op::Request& request, InOf<Op>& in, Packer& packer) noexcept {
    if constexpr (HasPack<Op>) {
      return guarded([&] { return Op::pack(request, in, packer); });
    } else {
      in = request;
      return Status::ok;
    }
  }

  static Status unpack(OutOf<Op>& out, Unpacker unpacker, const typename Op::Request& request,
                       typename Op::Response& response) noexcept {
    if constexpr (HasUnpack<Op>) {
      return guarded([&] { return Op::unpack(out, unpacker, request, response); });
    } else {
      response = out;
      return Status::ok;
    }
  }

 private:
  static Status guarded(auto convert) noexcept {
    try {
      return convert();
    } catch (const std::bad_alloc&) {
      return Status::no_resources;
    } catch (const std::exception&) {
      return Status::invalid_input;
    }
  }
};

// Offline and hybrid: the kernel turns randomness into a precomputed part, from which `finish`
// makes the response. The part usually comes from stock. If that is empty, the request gets a
// record of its own in the batch that refills it.
template <class Op, Dependency>
struct Strategy {
  static Status pack(const typename Op::Request& /*request*/, Draw& in, Packer& packer) noexcept {
    packer.draw(in);
    return Status::ok;
  }

  static Status unpack(OutOf<Op>& out, Unpacker /*unpacker*/, const typename Op::Request& request,
                       typename Op::Response& response) noexcept {
    return finish(Once{out}, request, response);
  }

  static Status finish(Once<OutOf<Op>> part, const typename Op::Request& request,
                       typename Op::Response& response) noexcept {
    if constexpr (Op::dependency == Dependency::partial) {
      return Op::finish(std::move(part), request, response);
    } else {
      response = *part;
      return Status::ok;
    }
  }
};

}  // namespace gbp::detail
