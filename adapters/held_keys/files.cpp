#include "held/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "gbp/detail/os/descriptor.hpp"

namespace gbp::held {
namespace {

constexpr std::string_view temporary_prefix = ".gbp-unfinished-";

std::filesystem::path folder_of(const std::filesystem::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

}  // namespace

void require_call(bool succeeded, const char* verb, const std::filesystem::path& file) {
  if (succeeded) return;
  const int error = errno;
  throw std::system_error{error, std::system_category(),
                          std::string{"cannot "} + verb + " " + file.string()};
}

SecretText read_file(const std::filesystem::path& file) {
  const detail::Descriptor opened{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  require_call(static_cast<bool>(opened), "read", file);
  SecretText contents;
  for (ssize_t count = 1; count != 0;) {
    const std::size_t had = contents.size();
    if (had > longest_file) throw std::runtime_error{file.string() + " is over the limit of 1 MiB"};
    contents.resize(had + 4096);
    count = ::read(opened.get(), &contents[had], 4096);
    require_call(count >= 0, "read", file);
    contents.resize(had + static_cast<std::size_t>(count));
  }
  return contents;
}

AtomicFile::AtomicFile(std::filesystem::path target)
    : target_{std::move(target)},
      temporary_{folder_of(target_) / (std::string{temporary_prefix} + "XXXXXX")},
      descriptor_{::mkostemp(temporary_.data(), O_CLOEXEC)} {
  require_call(descriptor_ >= 0, "write", target_);
}

AtomicFile::~AtomicFile() {
  ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

bool AtomicFile::is_temporary(const std::filesystem::path& file) {
  return file.filename().native().starts_with(temporary_prefix);
}

void AtomicFile::commit(std::string_view contents, IfPresent if_present) {
  while (!contents.empty()) {
    const ssize_t count = ::write(descriptor_, contents.data(), contents.size());
    require_call(count > 0, "write", target_);
    contents.remove_prefix(static_cast<std::size_t>(count));
  }
  require_call(::fsync(descriptor_) == 0, "write", target_);
  if (if_present == IfPresent::replace) {
    require_call(::rename(temporary_.c_str(), target_.c_str()) == 0, "write", target_);
  } else {
    require_call(::link(temporary_.c_str(), target_.c_str()) == 0, "write", target_);
    ::unlink(temporary_.c_str());
  }
  temporary_.clear();
  sync_folder(folder_of(target_));
}

void sync_folder(const std::filesystem::path& folder) {
  const detail::Descriptor opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  require_call(opened && ::fsync(opened.get()) == 0, "sync", folder);
}

}  // namespace gbp::held
