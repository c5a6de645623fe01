// Reads and writes the small files that hold keys and references.
#pragma once

#include <filesystem>
#include <string_view>

#include "held/record.hpp"

namespace gbp::held {

inline constexpr std::size_t longest_file = std::size_t{1} << 20;

// Each of these throws std::runtime_error, with the file's name and the cause.

// Throws "cannot VERB FILE", with the cause from errno, unless a system call has succeeded.
void require_call(bool succeeded, const char* verb, const std::filesystem::path& file);

SecretText read_file(const std::filesystem::path& file);

// A file for its owner alone, which appears whole or not at all, even if the process is killed or
// the machine loses power. It is written under a temporary name, which begins with a dot.
class AtomicFile {
 public:
  // Makes the temporary file, so that a folder which cannot be written to is noticed early.
  explicit AtomicFile(std::filesystem::path target);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Whether a file has the name of one that a killed process left unfinished.
  static bool is_temporary(const std::filesystem::path& file);

  enum class IfPresent : std::uint8_t { replace, fail };
  // Returns once the file and its name are on the disk.
  void commit(std::string_view contents, IfPresent if_present);

 private:
  const std::filesystem::path target_;
  std::string temporary_;
  int descriptor_;
};

// Returns once the names in the folder are on the disk.
void sync_folder(const std::filesystem::path& folder);

}  // namespace gbp::held
