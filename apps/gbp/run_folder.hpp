#pragma once

#include <filesystem>

namespace gbp::cli {

// The folder for the configurations that `gbp run` writes, made if need be.
//
// A configuration names code to load, and programs read it for as long as they and their children
// last. So no other user may be able to write to its folder, or to any above it: they could make
// the file anew once a cleaner had removed it. Throws std::runtime_error if there is no such place.
std::filesystem::path run_folder();

}  // namespace gbp::cli
