// The mistakes in an OpenSSL configuration that leave gbp unused, mostly without a word.
#pragma once

#include <string>

#include "checklist.hpp"
#include "support/library.hpp"

namespace gbp::cli {

// Whether OpenSSL chooses gbp for any of the algorithms that are switched on.
bool chooses_gbp(const support::Library& library);

// True if it finds none.
bool check_configuration(const std::string& path, Checklist& checklist);

}  // namespace gbp::cli
