// What /proc says about other processes. A process that has gone, or may not be read, gives
// nothing.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <vector>

namespace gbp::cli {

std::filesystem::path proc_folder(int pid);
std::set<int> all_processes();

// The processes that exist now, by their parents.
class ProcessTree {
 public:
  ProcessTree();
  // The process, and then all that descend from it, such as a server's workers.
  [[nodiscard]] std::vector<int> family_of(int pid) const;

 private:
  std::multimap<int, int> children_;
};

std::string text_of(const std::filesystem::path& file);
// The strings of a file such as `cmdline` or `environ`.
std::vector<std::string> strings_of(int pid, const char* file);
// From the environment that it started with, which a program may have overwritten since.
std::string variable_of(int pid, const std::string& name);

// A path by which this process reaches the file that another one means, as in a container.
std::filesystem::path path_seen_by(int pid, const std::filesystem::path& file);
// Whether its user and groups may write to the file, by the file's mode. True if that is unknown.
bool may_write(int pid, const std::filesystem::path& file);

// For the error that reading a process's folder has given.
std::string explain_unreadable(std::error_code error);

}  // namespace gbp::cli
