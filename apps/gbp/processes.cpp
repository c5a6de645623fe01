#include "processes.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iterator>
#include <sstream>

namespace gbp::cli {

std::filesystem::path proc_folder(int pid) { return "/proc/" + std::to_string(pid); }

std::set<int> all_processes() {
  std::set<int> pids;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    const std::string name = entry.path().filename();
    int pid = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), pid).ec == std::errc{}) {
      pids.insert(pid);
    }
  }
  return pids;
}

ProcessTree::ProcessTree() {
  for (const int pid : all_processes()) {
    // The program's name comes before these fields, in brackets, and may have any character.
    const std::string status = text_of(proc_folder(pid) / "stat");
    std::istringstream fields{status.substr(status.rfind(')') + 1)};
    char state = 0;
    if (int parent = 0; fields >> state >> parent) children_.emplace(parent, pid);
  }
}

std::vector<int> ProcessTree::family_of(int pid) const {
  std::vector<int> family{pid};
  // A pid that was reused while /proc was read could make a cycle, which the bound ends.
  for (std::size_t next = 0; next < family.size() && next <= children_.size(); ++next) {
    const auto [first, end] = children_.equal_range(family[next]);
    for (auto child = first; child != end; ++child) family.push_back(child->second);
  }
  return family;
}

std::string text_of(const std::filesystem::path& file) {
  constexpr std::streamsize most = 16 << 20;
  std::ifstream input{file};
  std::string text;
  for (std::string piece(4096, '\0'); input && std::ssize(text) < most;) {
    input.read(piece.data(), std::ssize(piece));
    text.append(piece, 0, static_cast<std::size_t>(input.gcount()));
  }
  return text;
}

std::vector<std::string> strings_of(int pid, const char* file) {
  std::istringstream all{text_of(proc_folder(pid) / file)};
  std::vector<std::string> strings;
  for (std::string one; std::getline(all, one, '\0');) strings.push_back(one);
  return strings;
}

std::string variable_of(int pid, const std::string& name) {
  for (const std::string& entry : strings_of(pid, "environ")) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return {};
}

std::filesystem::path path_seen_by(int pid, const std::filesystem::path& file) {
  if (file.is_relative()) return proc_folder(pid) / "cwd" / file;
  const std::filesystem::path root = proc_folder(pid) / "root";
  std::error_code gone;
  return std::filesystem::equivalent(root, "/", gone) ? file : root / file.relative_path();
}

bool may_write(int pid, const std::filesystem::path& file) {
  struct stat about{};
  const std::string status = text_of(proc_folder(pid) / "status");
  if (status.empty() || ::stat(file.c_str(), &about) != 0) return true;
  const auto lists = [&](const std::string& field, unsigned id) {
    const std::size_t start = status.find("\n" + field + ":") + field.size() + 2;
    std::istringstream ids{status.substr(start, status.find('\n', start) - start)};
    return std::count(std::istream_iterator<unsigned>{ids}, {}, id) != 0;
  };
  if (lists("Uid", 0)) return true;
  if (lists("Uid", about.st_uid)) return (about.st_mode & S_IWUSR) != 0;
  const bool is_member = lists("Gid", about.st_gid) || lists("Groups", about.st_gid);
  return (about.st_mode & (is_member ? S_IWGRP : S_IWOTH)) != 0;
}

std::string explain_unreadable(std::error_code error) {
  if (error == std::errc::no_such_file_or_directory) return "no such process";
  if (error == std::errc::permission_denied) return "this user may not read it; try as root";
  return error.message();
}

}  // namespace gbp::cli
