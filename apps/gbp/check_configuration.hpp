// Finds the mistakes in an OpenSSL configuration that leave gbp unused. OpenSSL reports few of
// them.
#pragma once

#include <filesystem>
#include <functional>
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

// Each of these adds its findings to the checklist, and returns true if there was no mistake.

// Reads the file, and loads the providers that it names.
bool check_configuration(const std::string& path, Checklist& checklist);

// Only reads it. This is for another process's file, whose author must not choose code for this
// user to run. `locate` turns a path in the file into one for this process.
using PathMapping = std::function<std::filesystem::path(const std::filesystem::path&)>;
bool read_configuration(const std::string& path, const PathMapping& locate, Checklist& checklist);

}  // namespace gbp::cli
