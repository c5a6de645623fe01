// Finds the files under folders, in the byte order of their paths.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iterator>
#include <set>
#include <string>
#include <system_error>
#include <vector>

// `error` is an errno if the path is a folder that cannot be listed, and else zero.
using Visit = std::function<void(const std::string& path, int error)>;

// A folder with more names than this is listed again for each lot, so that memory stays bounded.
inline constexpr std::size_t names_at_once = 65536;

// The first lot of names that come after `last`. A folder's ends in a slash. Pipes, sockets,
// devices and links to folders are left out, but not what turns out to be unreadable.
inline std::set<std::string> names_after(const std::string& folder, const std::string& last,
                                         std::error_code& error) {
  std::set<std::string> names;
  for (std::filesystem::directory_iterator entry{folder, error}, end; entry != end;
       entry.increment(error)) {
    std::error_code unknown;
    const bool is_folder = entry->is_directory(unknown);
    if (is_folder ? entry->is_symlink(unknown) : entry->is_other(unknown)) continue;
    const std::string name = entry->path().filename().string() + (is_folder ? "/" : "");
    if (name > last) names.insert(name);
    if (names.size() > names_at_once) names.erase(std::prev(names.end()));
  }
  return names;
}

// NOLINTNEXTLINE(misc-no-recursion): the longest path that the system opens bounds the depth
inline void walk_folder(const std::string& folder, const Visit& visit) {
  const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
  for (std::string last;;) {
    std::error_code error;
    const std::set<std::string> names = names_after(folder, last, error);
    for (const std::string& name : names) {
      if (name.ends_with('/')) {
        walk_folder(prefix + name.substr(0, name.size() - 1), visit);
      } else {
        visit(prefix + name, 0);
      }
    }
    if (error) visit(folder, error.value());
    if (error || names.size() < names_at_once) return;
    last = *names.rbegin();
  }
}

// A path that is not a folder is visited, whatever it is.
inline void walk(const std::vector<std::string>& paths, const Visit& visit) {
  for (const std::string& path : paths) {
    std::error_code unknown;
    if (path != "-" && std::filesystem::is_directory(path, unknown)) {
      walk_folder(path, visit);
    } else {
      visit(path, 0);
    }
  }
}
