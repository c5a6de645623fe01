#include "keys/key_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <stdexcept>
#include <string>

#include "gbp/detail/os/log.hpp"
#include "gbp/detail/os/printable.hpp"
#include "held/files.hpp"

namespace gbp::daemon {
namespace {

namespace fs = std::filesystem;
using held::AtomicFile;
using held::require_call;

constexpr const char* format_file = "format";
constexpr std::string_view format_field = "gbp-key-folder";
constexpr std::string_view folder_format = "1";

// Where a damaged file is kept for the nth time, counting from 1.
fs::path kept_copy(fs::path file, int nth) {
  return file.replace_extension(std::to_string(nth) + ".damaged");
}

// Calls read(), and logs why if that fails.
void read_or_log(const fs::path& file, auto read) try {
  read();
} catch (const std::runtime_error& error) {
  detail::log_line("passed over ", detail::printable(file.string() + ": " + error.what()));
}

HeldKey parse_key(const held::SecretText& text, Accounts& accounts) {
  HeldKey key = HeldKey::from_file(held::Record::parse(text), accounts);
  if (const std::string& unknown = key.access.unknown_account(); !unknown.empty()) {
    detail::log_line("key ", held::to_hex(key.name()), ": this machine has no ", unknown);
  }
  return key;
}

}  // namespace

KeyFolder::KeyFolder(const fs::path& path) : path_{fs::absolute(path)} {
  const bool is_new = ::mkdir(path_.c_str(), 0700) == 0;
  require_call(is_new || errno == EEXIST, "make the key folder", path_);
  if (is_new) held::sync_folder(path_ / "..");
  lock_ = detail::Descriptor{::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  require_call(static_cast<bool>(lock_), "open the key folder", path_);
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    require_call(errno == EWOULDBLOCK, "lock", path_);
    throw std::runtime_error{"another gbpd is using the key folder " + path_.string()};
  }
  check_format();

  struct stat about{};
  require_call(lock_ && ::fstat(lock_.get(), &about) == 0, "examine", path_);
  if ((about.st_mode & 077) != 0) {
    require_call(::fchmod(lock_.get(), 0700) == 0, "close to other users the key folder", path_);
  }
  for (const auto& entry : fs::directory_iterator{path_}) {
    if (AtomicFile::is_temporary(entry)) ::unlink(entry.path().c_str());
  }
  if (!fs::exists(path_ / format_file)) {
    AtomicFile{path_ / format_file}.commit(held::Record{}.add(format_field, folder_format).text(),
                                           AtomicFile::IfPresent::replace);
  }
}

// A folder without the format's file must be empty, or have only copies of keys' files. Any other
// was named by mistake, and must not have its permissions changed.
void KeyFolder::check_format() const {
  if (const fs::path file = path_ / format_file; fs::exists(file)) {
    const held::SecretText text = held::read_file(file);
    try {
      if (held::Record::parse(text).at(format_field) == folder_format) return;
    } catch (const std::runtime_error& error) {
      throw std::runtime_error{file.string() + " is damaged: " + error.what()};
    }
    throw std::runtime_error{"the key folder " + path_.string() +
                             " has a format that only a later release of gbp reads"};
  }
  for (const auto& entry : fs::directory_iterator{path_}) {
    const fs::path& file = entry.path();
    const bool is_key = file.extension() == ".pem" && file.stem().native().size() == 64;
    if (!is_key && !AtomicFile::is_temporary(file) && file.filename() != "lost+found") {
      throw std::runtime_error{path_.string() + " is not a key folder, as it has \"" +
                               file.filename().string() +
                               "\"; name a new folder, and add keys with `gbp key import`"};
    }
  }
}

fs::path KeyFolder::file_of(const HeldKey& key) const {
  return path_ / (held::to_hex(key.name()) + ".pem");
}

std::vector<HeldKey> KeyFolder::load() const {
  std::vector<HeldKey> keys;
  Accounts accounts;
  for (const auto& entry : fs::directory_iterator{path_}) {
    if (entry.path().extension() != ".pem") continue;
    read_or_log(entry, [&] {
      HeldKey key = parse_key(held::read_file(entry), accounts);
      // Otherwise a stray copy could bring a retired key back.
      if (file_of(key) != entry)
        throw std::runtime_error{"its name must be " + file_of(key).string()};
      keys.push_back(std::move(key));
    });
  }
  return keys;
}

void KeyFolder::store(const HeldKey& key) const {
  AtomicFile{file_of(key)}.commit(key.to_file().text(), AtomicFile::IfPresent::replace);
}

void KeyFolder::store_new(const HeldKey& key) const {
  if (const fs::path file = file_of(key); fs::exists(file)) {
    int nth = 1;
    while (fs::exists(kept_copy(file, nth))) ++nth;
    fs::create_hard_link(file, kept_copy(file, nth));
  }
  store(key);
}

// The key's own file goes last, so that an interrupted purge can be repeated.
void KeyFolder::remove(const HeldKey& key) const {
  int copies = 0;
  while (fs::exists(kept_copy(file_of(key), copies + 1))) ++copies;
  for (; copies > 0; --copies) fs::remove(kept_copy(file_of(key), copies));
  require_call(::unlink(file_of(key).c_str()) == 0 || errno == ENOENT, "remove", file_of(key));
  held::sync_folder(path_);
}

std::vector<HeldKey> load_credentials(const fs::path& folder) {
  std::vector<HeldKey> keys;
  Accounts accounts;
  for (const auto& entry : fs::directory_iterator{folder}) {
    read_or_log(entry, [&] {
      const held::SecretText text = held::read_file(entry);
      if (text.find(held::key_format_field) == held::SecretText::npos)
        return;  // it is for another use
      keys.push_back(parse_key(text, accounts));
      keys.back().is_credential = true;
    });
  }
  return keys;
}

}  // namespace gbp::daemon
