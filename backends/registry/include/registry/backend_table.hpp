// The one table of the back ends that the provider, gbpd and the gbp command choose among by name.
// Nothing in this folder is public, and none of it uses OpenSSL.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace gbp::registry {

// The values of the `backend` setting and of `--backend`. Each is the number of a row of the table.
enum class BackendChoice : std::uint8_t { automatic, cuda, hip, multibuffer, daemon, host, none };

// Where a back end computes, which decides how its dispatchers are set up. The kind `none` computes
// nothing, and is that of any back end which this build lacks.
enum class BackendKind : std::uint8_t { card, cpu, daemon, none };

// How gbpd sizes the batches of a back end that computes on the CPU.
struct CpuBatchLimits {
  std::uint32_t items = 0;           // the largest batch; zero for any other back end
  std::uint32_t items_per_core = 0;  // the same for each core, on a machine that has few
  std::uint32_t simd_width = 0;      // the items that one core computes at once
};

struct BackendEntry {
  std::string_view name;
  BackendKind kind;
  bool is_automatic = false;                  // `auto` takes the first such row that is present
  std::array<const char*, 3> driver_files{};  // any one shows that the driver is installed
  CpuBatchLimits cpu{};
};

inline constexpr auto backend_table = std::to_array<BackendEntry>({
    {"auto", BackendKind::none},
    {"cuda", BackendKind::card, true, {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg"}},
    {"hip", BackendKind::card, true, {"/dev/kfd"}},
    {"multibuffer", BackendKind::cpu, true, {}, {1024, 128, 8}},
    {"daemon", BackendKind::daemon},
    {"host", BackendKind::card, false, {}, {256, 16, 1}},  // it stands in for a card in tests
    {"none", BackendKind::none},
});
static_assert(backend_table.size() == static_cast<std::size_t>(BackendChoice::none) + 1);

constexpr const BackendEntry& entry_of(BackendChoice choice) {
  return backend_table.at(static_cast<std::size_t>(choice));
}

inline constexpr auto backend_names = [] {
  std::array<std::string_view, backend_table.size()> names{};
  std::ranges::transform(backend_table, names.begin(), &BackendEntry::name);
  return names;
}();

// Requires one of `backend_names`.
constexpr BackendChoice choice_named(std::string_view name) noexcept {
  return static_cast<BackendChoice>(std::ranges::find(backend_names, name) - backend_names.begin());
}

// The names that a command accepts, if it has no use for the `excluded` ones.
inline std::vector<std::string> names_except(std::initializer_list<BackendChoice> excluded) {
  std::vector<std::string> names{backend_names.begin(), backend_names.end()};
  for (const BackendChoice choice : excluded) std::erase(names, entry_of(choice).name);
  return names;
}

// Whether this build has the back end, and this machine has its driver or its CPU instructions.
// Neither function enters a driver, so the process may still fork afterwards.
bool is_present(BackendChoice choice) noexcept;

// Replaces `auto` by the back end that it means here. If none is present, that is the first one in
// this build, which will say what is missing when it is opened. If the build has none, `auto`
// stays.
BackendChoice resolve(BackendChoice choice) noexcept;

}  // namespace gbp::registry
