// Finds the mistakes in an OpenSSL configuration that leave gbp unused. OpenSSL reports few of
// them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "checklist.hpp"
#include "support/library.hpp"

namespace gbp::cli {

// Each algorithm that gbp offers, with the provider that OpenSSL chooses for it, if there is one.
std::vector<std::pair<std::string, std::string>> providers_of_gbps_algorithms(
    const support::Library& library);

// The algorithms for which OpenSSL chooses gbp, as a list to print.
std::string chosen_algorithms(const support::Library& library);

// Adds its findings to the checklist, and returns true if there was no mistake.
bool check_configuration(const std::string& path, Checklist& checklist);

}  // namespace gbp::cli
