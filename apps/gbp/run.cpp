// `gbp run`: writes a configuration that prefers gbp, checks it, and executes the command under it.

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "check_configuration.hpp"
#include "commands.hpp"
#include "overlay.hpp"
#include "support/config_file.hpp"
#include "support/library.hpp"
#include "support/standard_error.hpp"

namespace gbp::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> candidate_folders() {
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
fs::path prepare_folder(const fs::path& wanted) {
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

// The folder for the configurations that `gbp run` writes, made if need be.
//
// A configuration names code to load, and programs read it for as long as they and their children
// last. So no other user may be able to write to its folder, or to any above it: they could make
// the file anew once a cleaner had removed it. Throws std::runtime_error if there is no such place.
fs::path run_folder() {
  std::string reasons;
  for (const fs::path& candidate : candidate_folders()) {
    try {
      return prepare_folder(candidate);
    } catch (const std::runtime_error& error) {
      reasons.append(error.what()).append("; ");
    }
  }
  throw std::runtime_error{"there is no safe place for an OpenSSL configuration: " + reasons +
                           "set XDG_STATE_HOME to a folder that only this user can change, below "
                           "folders that only root or this user can"};
}

// Writes the configuration to a file, which has to outlive this process because the command
// replaces it. The file is named after a hash of its text, so repeated runs leave only one. It
// includes the existing configuration by its path and never copies it, as that may hold passwords.
fs::path save(const std::string& text) {
  fs::path path = run_folder() / (std::to_string(std::hash<std::string>{}(text)) + ".cnf");
  const fs::path draft = path.string() + "." + std::to_string(::getpid());
  const mode_t mask = ::umask(0022);
  std::ofstream file{draft};
  ::umask(mask);
  file << text;
  file.close();
  if (!file) throw std::runtime_error{"cannot write " + draft.string()};
  fs::rename(draft, path);
  return path;
}

// Refuses if adding gbp changes a choice of the user's, such as one that rests on the order of the
// providers. gbp may only take over the default provider's algorithms, and add those that it lacks.
void check_choices_are_kept(const std::string& existing, const support::Library& with_gbp) {
  const auto without_gbp = support::Library::configured_by(existing, {});
  // This comes first, as looking a provider up by its name changes their order.
  const auto before = providers_of_gbps_algorithms(without_gbp);
  if (OSSL_PROVIDER_available(without_gbp.get(), "default") != 1) return;  // it lists gbp alone
  const auto after = providers_of_gbps_algorithms(with_gbp);
  const auto reference = providers_of_gbps_algorithms(support::Library{});
  for (std::size_t i = 0; i < after.size(); ++i) {
    const auto& [algorithm, chosen] = before[i];
    if (chosen == after[i].second || chosen == reference[i].second) continue;
    throw std::runtime_error{
        chosen.empty()
            ? "the OpenSSL configuration rules out " + algorithm + ", which gbp would bring back"
            : std::string{"with gbp, "}.append(algorithm).append(" would no longer come from ") +
                  chosen + "; prefer that provider in default_properties, with ?provider=NAME"};
  }
}

// Refuses to run the command unless gbp loads and is chosen. The command itself would silently
// carry on without gbp.
void check_providers(const std::string& existing, const fs::path& configuration) {
  const auto library = support::Library::configured_by(configuration, {});
  if (!library.has_gbp()) {
    const std::string why = library.complaint().empty() ? "" : " (" + library.complaint() + ")";
    throw std::runtime_error{"the provider did not start, so the command was not run" + why};
  }
  if (chosen_algorithms(library).empty()) {
    throw std::runtime_error{"OpenSSL does not choose gbp under " + configuration.string() +
                             ", so the command was not run"};
  }
  check_choices_are_kept(existing, library);
}

void prepare_environment() {
  const std::string existing = support::ConfigFile::default_path();
  const fs::path configuration = save(overlay_on(existing, support::provider_module()));
  ::setenv("OPENSSL_CONF", configuration.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): one thread
  check_providers(existing, configuration);
  // Save pinned memory: NVIDIA's driver pins 4 MiB for each hardware queue of kernels and 6 MiB for
  // each of copies, and makes eight of each unless it is told otherwise.
  // NOLINTBEGIN(concurrency-mt-unsafe): one thread
  if (std::getenv("CUDA_DEVICE_MAX_CONNECTIONS") == nullptr) {
    ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
    ::setenv("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "1", 0);
  }
  // Tell the provider that standard error is for messages only if it is a regular file. The
  // provider recognises a terminal or a pipe by itself, and a socket may be the command's client.
  if (struct stat about{}; ::fstat(STDERR_FILENO, &about) != 0 || !S_ISREG(about.st_mode)) {
    ::unsetenv(support::standard_error_variable);
  }
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

int run(const std::vector<std::string>& command) {
  try {
    prepare_environment();
  } catch (const std::exception& error) {
    std::cerr << "gbp: " << error.what() << '\n';
    return 125;
  }

  std::vector<std::string> words = command;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  ::execvp(arguments.front(), arguments.data());

  const int failure = errno;
  std::cerr << "gbp: cannot run " << command.front() << ": "
            << std::generic_category().message(failure) << '\n';
  return failure == ENOENT ? 127 : 126;
}

}  // namespace gbp::cli
