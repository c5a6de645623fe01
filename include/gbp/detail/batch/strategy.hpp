// The three strategies, as the two conversions in which they differ: request to kernel input, and
// kernel output to response.
#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <utility>

#include "gbp/concepts.hpp"

namespace gbp::detail {

// The dispatcher's State, without its type. It is empty if the kernel has none.
using StateBytes = std::span<const std::uint8_t>;

template <class Op>
const StateOf<Op>& state_in(StateBytes bytes) noexcept {
  return *reinterpret_cast<const StateOf<Op>*>(bytes.data());
}

template <class Op, Dependency = Op::dependency>
struct Strategy;

// Online: the kernel computes the response from the request.
template <class Op>
struct Strategy<Op, Dependency::full> {
  static Status pack([[maybe_unused]] StateBytes state, const typename Op::Request& request,
                     InOf<Op>& in, Packer& packer) noexcept {
    if constexpr (PacksWith<Op, InOf<Op>&>) {
      return guarded([&] { return Op::pack(request, in, packer); });
    } else if constexpr (HasPack<Op>) {
      return guarded([&] { return Op::pack(state_in<Op>(state), request, in, packer); });
    } else {
      in = request;
      return Status::ok;
    }
  }

  static Status unpack([[maybe_unused]] StateBytes state, OutOf<Op>& out, Unpacker unpacker,
                       const typename Op::Request& request,
                       typename Op::Response& response) noexcept {
    if constexpr (UnpacksWith<Op, typename Op::Response&>) {
      return guarded([&] { return Op::unpack(out, unpacker, request, response); });
    } else if constexpr (HasUnpack<Op>) {
      return guarded(
          [&] { return Op::unpack(state_in<Op>(state), out, unpacker, request, response); });
    } else {
      response = out;
      return Status::ok;
    }
  }

 private:
  static Status guarded(auto convert) noexcept {
    try {
      return as_outcome(convert());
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
  static Status pack(StateBytes /*state*/, const typename Op::Request& /*request*/, Draw& in,
                     Packer& packer) noexcept {
    packer.draw(in);
    return Status::ok;
  }

  static Status unpack(StateBytes state, OutOf<Op>& out, Unpacker /*unpacker*/,
                       const typename Op::Request& request,
                       typename Op::Response& response) noexcept {
    return finish(state, Once{out}, request, response);
  }

  static Status finish([[maybe_unused]] StateBytes state, Once<OutOf<Op>> part,
                       const typename Op::Request& request,
                       typename Op::Response& response) noexcept {
    if constexpr (FinishesWith<Op, typename Op::Response&>) {
      return Op::finish(std::move(part), request, response);
    } else if constexpr (HasFinish<Op>) {
      return Op::finish(state_in<Op>(state), std::move(part), request, response);
    } else {
      response = *part;
      return Status::ok;
    }
  }
};

}  // namespace gbp::detail
