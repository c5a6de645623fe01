#pragma once

#include "gbp/concepts.hpp"

namespace gbp::detail {

// The same as Operation<Op> && Backend<B, Op::Kernel>, but the compiler reports the first unmet
// requirement in a sentence, instead of a long chain of concepts.
template <class Op, class B>
consteval bool can_dispatch() {
  if constexpr (!NamesItsParts<Op>) {
    static_assert(NamesItsParts<Op>,
                  "gbp: an Operation needs the types Request and Response (default-constructible "
                  "and movable without throwing), the type Kernel, and `static constexpr "
                  "gbp::Dependency dependency`");
  } else if constexpr (!HasRecords<KernelOf<Op>>) {
    static_assert(HasRecords<KernelOf<Op>>,
                  "gbp: a Kernel needs the types In and Out, both plain records that can be copied "
                  "as bytes");
  } else if constexpr (!Runs<KernelOf<Op>>) {
    static_assert(
        Runs<KernelOf<Op>>,
        "gbp: a Kernel needs `static gbp::Status run(const In&, Out&)`, or `Throughput = "
        "gbp::Stages<...>` whose stages have `lanes` (a power of two up to 32, or "
        "gbp::whole_wave) and `static gbp::Status run(auto group, auto item)`; a stage "
        "may be gbp::SideBySide parts, but not the last; with a State, `run` takes that first");
  } else if constexpr (!RunWritesItsOutput<KernelOf<Op>>) {
    static_assert(
        RunWritesItsOutput<KernelOf<Op>>,
        "gbp: a Kernel's `run` must take its output as `Out&`, or what it writes is lost");
  } else if constexpr (!HasValidExtras<KernelOf<Op>>) {
    static_assert(HasValidExtras<KernelOf<Op>>,
                  "gbp: a Kernel's Scratch and Table must be plain records, and Table needs `void "
                  "build()`; its State must be one too, aligned to at most 16 bytes");
  } else if constexpr (!FeedsItsKernel<Op>) {
    static_assert(FeedsItsKernel<Op>,
                  "gbp: with Dependency::full, Request must be Kernel::In, or the Operation needs "
                  "`static gbp::Status pack(const Request&, In&, gbp::Packer&)`; otherwise "
                  "Kernel::In must be gbp::Draw");
  } else if constexpr (Op::dependency == Dependency::partial && !MakesItsResponse<Op>) {
    static_assert(MakesItsResponse<Op>,
                  "gbp: with Dependency::partial, an Operation needs `static gbp::Status "
                  "finish(gbp::Once<Out>, const Request&, Response&) noexcept`");
  } else if constexpr (!MakesItsResponse<Op>) {
    static_assert(
        MakesItsResponse<Op>,
        "gbp: Response must be Kernel::Out, or, with Dependency::full, the Operation needs "
        "`static gbp::Status unpack(const Out&, gbp::Unpacker, const Request&, Response&)`");
  } else if constexpr (!SortsProperly<Op>) {
    static_assert(
        SortsProperly<Op>,
        "gbp: an Operation's `screen` must be `static gbp::Status screen(const Request&) "
        "noexcept`; its `is_long` must be `static bool is_long(const Request&) noexcept`, "
        "and needs `long_arena_bytes` and Dependency::full");
  } else if constexpr (!ConvertsProperly<Op>) {
    static_assert(ConvertsProperly<Op>,
                  "gbp: an Operation's `pack`, `unpack` or `finish` lacks the signature or the "
                  "Dependency that docs/api.md gives it, so it would never be called");
  } else if constexpr (!TestsProperly<Op>) {
    static_assert(TestsProperly<Op>,
                  "gbp: a SelfTest needs `static void pack(In&, gbp::Packer&)` and `static bool "
                  "check(const Out&, gbp::Unpacker)`; its `pack_bad` takes what `pack` does; with "
                  "a State it needs `static State state()`");
  } else if constexpr (!HooksWriteTheirOutputs<Op>) {
    static_assert(HooksWriteTheirOutputs<Op>,
                  "gbp: `pack` and `pack_bad` must take `In&`, and `unpack` and `finish` must take "
                  "`Response&`, or what they write is lost");
  } else {
    static_assert(Backend<B, KernelOf<Op>>,
                  "gbp: a Backend needs `template <class K> "
                  "gbp::Result<std::unique_ptr<gbp::Channel>> open(const gbp::ChannelOptions&)`");
    return Backend<B, KernelOf<Op>>;
  }
  return false;
}

}  // namespace gbp::detail
