// Formats reports as tables for people to read. Operations that were never used are left out.
#pragma once

#include <span>
#include <string>

#include "gbp/report.hpp"

namespace gbp::cli {

std::string table_of_totals(std::span<const Report> reports);

// What has happened since `before`, in each second.
std::string table_of_rates(std::span<const Report> reports, std::span<const Report> before,
                           double seconds);

}  // namespace gbp::cli
