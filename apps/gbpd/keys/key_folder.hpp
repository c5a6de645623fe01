// The folder in which the daemon stores its keys. docs/held-keys.md specifies it. Users keep it
// and its backups, so every release must read version 1.
#pragma once

#include <filesystem>
#include <vector>

#include "gbp/detail/os/descriptor.hpp"
#include "keys/held_key.hpp"

namespace gbp::daemon {

// Each member throws std::runtime_error, which names the file and the cause. A change is on the
// disk when it returns, and one that fails or is interrupted leaves the earlier file whole.
class KeyFolder {
 public:
  // Makes the folder if it is missing, and locks it against other daemons.
  explicit KeyFolder(const std::filesystem::path& path);

  // A file that cannot be read is logged and left as it is, so that it costs only its own key.
  [[nodiscard]] std::vector<HeldKey> load() const;
  void store(const HeldKey& key) const;
  // The same, but a damaged file of that name is first kept under another name.
  void store_new(const HeldKey& key) const;
  // Removes those damaged files too, as they may have the private key.
  void remove(const HeldKey& key) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(const HeldKey& key) const;
  void check_format() const;

  const std::filesystem::path path_;
  detail::Descriptor lock_;
};

// Reads the keys' files among a service's credentials, whatever their names are.
std::vector<HeldKey> load_credentials(const std::filesystem::path& folder);

}  // namespace gbp::daemon
