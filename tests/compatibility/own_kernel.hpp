#pragma once

#include <gbp/kernel.hpp>

// Its two parameters put a comma in the macro's argument.
template <class Number, int Factor>
struct Scale {
  using In = Number;
  using Out = Number;
  GBP_HD static gbp::Status run(const In& in, Out& out) {
    out = Factor * in;
    return gbp::Status::ok;
  }
};
