// The three concepts that a Dispatcher is built from: a Kernel computes, an Operation says how
// requests become the kernel's records, and a Backend runs batches. docs/api.md describes their
// optional members.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "gbp/bytes.hpp"
#include "gbp/channel.hpp"
#include "gbp/kernel.hpp"
#include "gbp/once.hpp"
#include "gbp/packer.hpp"
#include "gbp/result.hpp"

namespace gbp {

// How much of an operation's work has to wait for the request. It decides the strategy.
enum class Dependency : std::uint8_t {
  zero,     // offline: the response is made ahead of time
  partial,  // hybrid: the costly part is, and `finish` does the rest
  full,     // online: requests are batched as they come
};

// Which of a batch's arenas an operation's `pack` uses. Each takes `Options::arena_bytes` of pinned
// memory in every channel. An operation that does not name its `arenas` gets both.
enum class Arenas : std::uint8_t { none, input, both };

namespace detail {

template <class T>
concept Record = std::is_trivially_copyable_v<T> && std::is_standard_layout_v<T> &&
                 std::default_initializable<T> && alignof(T) <= 64;

template <class K>
concept HasRecords = Record<typename K::In> && Record<typename K::Out>;

// A kernel's State, or else a type that no function of a user's can name.
struct NoState {};
template <class K>
struct KernelState : std::type_identity<NoState> {};
template <HasState K>
struct KernelState<K> : std::type_identity<typename K::State> {};

// Here and below, `State...` is nothing or the one type.
template <class K, class Out, class... State>
concept RunsWith = requires(const State&... state, const typename K::In& in) {
  { K::run(state..., in, std::declval<Out>()) } -> std::same_as<Status>;
};
template <class K, class Out = typename K::Out&>
concept HasPlainRun =
    (HasState<K> && RunsWith<K, Out, typename K::State>) || (!HasState<K> && RunsWith<K, Out>);

// Catches a hook that takes its output by value, and so loses what it writes. Unlike a reference,
// such a parameter also accepts a temporary. `auto&&` does too, and is told apart because it also
// accepts an object that cannot be copied. `Call<Owner, T>` says whether the hook accepts a T.
struct Uncopyable {
  Uncopyable(const Uncopyable&) = delete;
  Uncopyable& operator=(const Uncopyable&) = delete;
  ~Uncopyable() = default;
};
template <template <class, class> class Call, class Owner, class Output>
concept WritesThrough =
    std::is_empty_v<Output> || !Call<Owner, Output>::value || Call<Owner, Uncopyable&>::value;

template <class K, class Out>
struct CallsRun {
  static constexpr bool value = HasPlainRun<K, Out>;
};

template <class K>
concept RunWritesItsOutput = HasStages<K> || WritesThrough<CallsRun, K, typename K::Out>;

template <class S>
concept HasLanes =
    S::lanes == whole_wave || (S::lanes <= 32 && std::has_single_bit(unsigned{S::lanes}));

template <class S, class K>
concept PartOf =
    HasLanes<S> && tasks_of<S>() > 0 && requires(LoopGroup<lanes_of<S>(32)> group, Item<K> item) {
      { S::run(group, item, 0) } -> std::same_as<void>;
    };

template <class S, class K>
inline constexpr bool are_parts_of = false;
template <class K, class... Part>
inline constexpr bool are_parts_of<SideBySide<Part...>, K> = sizeof...(Part) > 0 &&
                                                             (PartOf<Part, K> && ...);

template <class S, class K>
concept StageOf =
    are_parts_of<S, K> || (HasLanes<S> && requires(LoopGroup<lanes_of<S>(32)> group, Item<K> item) {
      { S::run(group, item) } -> std::same_as<Status>;
    });

template <class... S>
consteval bool last_gives_status() {
  bool gives = false;
  ((gives = !has_parts<S>), ...);
  return gives;
}

// A kernel that wipes its own scratch may have only one stage, because an item that failed would
// skip the later stage that wipes.
template <class List, class K>
inline constexpr bool are_stages_of = false;
template <class K, class... S>
inline constexpr bool are_stages_of<Stages<S...>, K> =
    (!WipesScratch<K> || sizeof...(S) == 1) && last_gives_status<S...>() && (StageOf<S, K> && ...);

template <class Form, class K>
concept FormOf = (!HasStages<Form> || are_stages_of<typename Form::Throughput, K>) &&
                 (!HasLatencyShape<Form> || are_stages_of<typename Form::Latency, K>);

template <class K>
concept Runs = (HasStages<K> ? true : HasPlainRun<K>) && FormOf<K, K> &&
               (!HasFp64Form<K> || (HasStages<typename K::Fp64> && FormOf<typename K::Fp64, K>));

template <class K>
concept HasValidExtras =
    (!HasScratch<K> || Record<typename K::Scratch>) &&
    (!HasState<K> ||
     (Record<typename K::State> && alignof(typename K::State) <= Slice::alignment)) &&
    (!HasTable<K> ||
     (Record<typename K::Table> && requires(typename K::Table& table) { table.build(); }));

}  // namespace detail

// A pure function from a plain `In` record to a plain `Out` record and a Status: either
// `GBP_HD static Status run(const In&, Out&)`, or `using Throughput = Stages<...>`.
template <class K>
concept Kernel = detail::HasRecords<K> && detail::Runs<K> && detail::RunWritesItsOutput<K> &&
                 detail::HasValidExtras<K>;

namespace detail {

template <class Op>
using KernelOf = typename Op::Kernel;
template <class Op>
using InOf = typename Op::Kernel::In;
template <class Op>
using OutOf = typename Op::Kernel::Out;
template <class Op>
using StateOf = typename KernelState<KernelOf<Op>>::type;

template <class T>
concept Message = std::is_nothrow_default_constructible_v<T> &&
                  std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T>;

template <class Op>
concept NamesItsParts =
    Message<typename Op::Request> && Message<typename Op::Response> && requires {
      typename Op::Kernel;
      typename std::integral_constant<Dependency, Op::dependency>;
    };

// `pack`, `unpack` and `finish` may each take the kernel's State before their other arguments.
template <class Op, class Record, class... State>
concept PacksWith =
    requires(const State&... state, const typename Op::Request& request, Packer& packer) {
      { Op::pack(state..., request, std::declval<Record>(), packer) } -> std::same_as<Status>;
    };
template <class Op, class Record = InOf<Op>&>
concept HasPack =
    PacksWith<Op, Record> || (HasState<KernelOf<Op>> && PacksWith<Op, Record, StateOf<Op>>);

template <class Op, class Response, class... State>
concept UnpacksWith = requires(const State&... state, const OutOf<Op>& out, Unpacker unpacker,
                               const typename Op::Request& request) {
  {
    Op::unpack(state..., out, unpacker, request, std::declval<Response>())
  } -> std::same_as<Status>;
};
template <class Op, class Response = typename Op::Response&>
concept HasUnpack =
    UnpacksWith<Op, Response> || (HasState<KernelOf<Op>> && UnpacksWith<Op, Response, StateOf<Op>>);

template <class Op>
consteval Arenas arenas_of() {
  if constexpr (requires { Op::arenas; }) {
    return Op::arenas;
  } else {
    return HasPack<Op> ? Arenas::both : Arenas::none;
  }
}

template <class Op, class Response, class... State>
concept FinishesWith =
    requires(const State&... state, Once<OutOf<Op>> part, const typename Op::Request& request) {
      {
        Op::finish(state..., std::move(part), request, std::declval<Response>())
      } noexcept -> std::same_as<Status>;
    };
template <class Op, class Response = typename Op::Response&>
concept HasFinish = FinishesWith<Op, Response> ||
                    (HasState<KernelOf<Op>> && FinishesWith<Op, Response, StateOf<Op>>);

template <class Op>
concept Precomputes = Op::dependency != Dependency::full;

template <class Op>
constexpr Priority priority_of() {
  if constexpr (requires { Op::priority; }) {
    return Op::priority;
  } else {
    return Precomputes<Op> ? Priority::background : Priority::foreground;
  }
}

template <class Op>
concept HasScreen = requires { &Op::screen; };
template <class Op>
concept HasLongRequests = requires { &Op::is_long; };

// Whether a whole-span call must look at each request first, to refuse it or to set it aside as
// long.
template <class Op>
concept SortsRequests = HasScreen<Op> || HasLongRequests<Op>;

template <class Op>
concept SortsProperly =
    (!HasScreen<Op> || requires(const typename Op::Request& request) {
      { Op::screen(request) } noexcept -> std::same_as<Status>;
    }) && (!HasLongRequests<Op> || requires(const typename Op::Request& request) {
      { Op::is_long(request) } noexcept -> std::same_as<bool>;
      requires !Precomputes<Op> && Op::long_arena_bytes > 0;
    });

// A member that has a hook's name, but not its signature or its dependency, would otherwise be
// passed over in silence.
template <class Op>
concept ConvertsProperly =
    ((HasPack<Op> && !Precomputes<Op>) || !requires { &Op::pack; }) &&
    ((HasUnpack<Op> && !Precomputes<Op>) || !requires { &Op::unpack; }) &&
    ((HasFinish<Op> && Op::dependency == Dependency::partial) || !requires { &Op::finish; });

template <class Op>
concept HasSelfTest =
    requires(InOf<Op>& in, Packer& packer, const OutOf<Op>& out, Unpacker unpacker) {
      Op::SelfTest::pack(in, packer);
      { Op::SelfTest::check(out, unpacker) } -> std::same_as<bool>;
    } && (!HasState<KernelOf<Op>> || requires {
      { Op::SelfTest::state() } -> std::convertible_to<StateOf<Op>>;
    });

template <class Op>
concept HasBadItem = requires(InOf<Op>& in, Packer& packer) { Op::SelfTest::pack_bad(in, packer); };

// This tests the type of `pack_bad` and not a call, because GCC lets one take the address of a
// member whose constraints are not met.
template <class Op>
concept TestsProperly = (HasSelfTest<Op> || !requires { typename Op::SelfTest; }) &&
                        (std::invocable<decltype(&Op::SelfTest::pack_bad), InOf<Op>&, Packer&> ||
                         !requires { &Op::SelfTest::pack_bad; });

template <class Op, class Record>
struct CallsPack : std::bool_constant<HasPack<Op, Record>> {};
template <class Op, class Response>
struct CallsUnpack : std::bool_constant<HasUnpack<Op, Response>> {};
template <class Op, class Response>
struct CallsFinish : std::bool_constant<HasFinish<Op, Response>> {};
template <class Op, class Record>
struct CallsTestPack {
  static constexpr bool value =
      requires(Packer& packer) { Op::SelfTest::pack(std::declval<Record>(), packer); };
};
template <class Op, class Record>
struct CallsTestPackBad {
  static constexpr bool value =
      requires(Packer& packer) { Op::SelfTest::pack_bad(std::declval<Record>(), packer); };
};

template <class Op>
concept HooksWriteTheirOutputs =
    WritesThrough<CallsPack, Op, InOf<Op>> &&
    WritesThrough<CallsUnpack, Op, typename Op::Response> &&
    WritesThrough<CallsFinish, Op, typename Op::Response> &&
    WritesThrough<CallsTestPack, Op, InOf<Op>> && WritesThrough<CallsTestPackBad, Op, InOf<Op>>;

// What one of an operation's functions returned, as the outcome of a request. The workers would
// take `pending` to mean that the request has a record in the batch.
constexpr Status as_outcome(Status returned) noexcept {
  return returned == Status::pending ? Status::invalid_input : returned;
}

template <class Op>
Status screen([[maybe_unused]] const auto& request) {
  if constexpr (HasScreen<Op>) {
    return as_outcome(Op::screen(request));
  } else {
    return Status::ok;
  }
}

template <class Op>
bool is_long([[maybe_unused]] const auto& request) {
  if constexpr (HasLongRequests<Op>) {
    return Op::is_long(request);
  } else {
    return false;
  }
}

template <class Op>
concept FeedsItsKernel =
    (Precomputes<Op> && std::same_as<InOf<Op>, Draw>) ||
    (!Precomputes<Op> && (HasPack<Op> || std::same_as<InOf<Op>, typename Op::Request>));

template <class Op>
concept MakesItsResponse =
    (Op::dependency == Dependency::partial && HasFinish<Op>) ||
    (Op::dependency == Dependency::full && HasUnpack<Op>) ||
    (Op::dependency != Dependency::partial && std::same_as<OutOf<Op>, typename Op::Response>);

}  // namespace detail

// Names a `Request`, a `Response`, a `Kernel` and a `dependency`, and connects them.
template <class Op>
concept Operation =
    detail::NamesItsParts<Op> && Kernel<typename Op::Kernel> && detail::FeedsItsKernel<Op> &&
    detail::MakesItsResponse<Op> && detail::SortsProperly<Op> && detail::ConvertsProperly<Op> &&
    detail::TestsProperly<Op> && detail::HooksWriteTheirOutputs<Op>;

// Opens channels for a kernel, from any thread, or says why not: `unsupported` declines the kernel.
// Opening may be slow, or say `pending` to be asked again. A back end outlives its channels.
template <class B, class K>
concept Backend = requires(B& backend, const ChannelOptions& options) {
  { backend.template open<K>(options) } -> std::same_as<Result<std::unique_ptr<Channel>>>;
};

}  // namespace gbp
