// Formats reports as tables for people to read. Operations that were never used are left out.
#pragma once

#include <span>
#include <string>

#include "gbp/report.hpp"

namespace gbp::cli {

// Shows what has happened since `before`, divided by `seconds`, with `unit` after the headings. The
// defaults give the totals.
std::string table_of(std::span<const Report> reports, std::span<const Report> before = {},
                     double seconds = 1, const std::string& unit = "");

}  // namespace gbp::cli
