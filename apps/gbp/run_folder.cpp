#include "run_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace gbp::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> candidates() {
  std::vector<fs::path> all;
  const auto add = [&](const char* variable, const char* below) {
    const char* const folder = ::secure_getenv(variable);
    if (folder != nullptr && *folder == '/') all.push_back(fs::path{folder} / below);
  };
  add("XDG_STATE_HOME", "gbp");
  if (::geteuid() == 0) all.emplace_back("/run/gbp-run");
  add("HOME", ".local/state/gbp");
  add("XDG_RUNTIME_DIR", "gbp");
  return all;
}

// Root's folder is readable by all, because a server may read its configuration again after it has
// dropped its privileges.
void make_folder(const fs::path& folder) {
  const mode_t mode = ::geteuid() == 0 ? 0755 : 0700;
  if (::mkdir(folder.c_str(), mode) == 0) {
    ::chmod(folder.c_str(), mode);
  } else if (const int error = errno; !fs::is_directory(folder)) {
    throw std::system_error{error, std::generic_category(), "cannot create " + folder.string()};
  }
}

void require_ours_alone(const fs::path& folder) {
  struct stat about{};
  if (::lstat(folder.c_str(), &about) != 0 || !S_ISDIR(about.st_mode) ||
      (about.st_uid != 0 && about.st_uid != ::geteuid())) {
    throw std::runtime_error{folder.string() + " belongs to another user"};
  }
  if ((about.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw std::runtime_error{"other users may write to " + folder.string()};
  }
}

// Links are resolved first, so that the folders which are checked are those which are named.
fs::path prepare(const fs::path& wanted) {
  fs::path reached;
  for (const fs::path& part : fs::weakly_canonical(wanted)) {
    reached /= part;
    make_folder(reached);
    require_ours_alone(reached);
  }
  if (::access(reached.c_str(), W_OK) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot write to " + reached.string()};
  }
  return reached;
}

}  // namespace

fs::path run_folder() {
  std::string reasons;
  for (const fs::path& candidate : candidates()) {
    try {
      return prepare(candidate);
    } catch (const std::runtime_error& error) {
      reasons.append(error.what()).append("; ");
    }
  }
  throw std::runtime_error{"there is no safe place for an OpenSSL configuration: " + reasons +
                           "set XDG_STATE_HOME to a folder that only this user can change, below "
                           "folders that only root or this user can"};
}

}  // namespace gbp::cli
