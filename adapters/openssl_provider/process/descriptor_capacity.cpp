#include "process/descriptor_capacity.hpp"

#include <link.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/select.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "process/program.hpp"

namespace gbp::provider {
namespace {

using namespace std::string_view_literals;

// Returns the names of all symbols that the program's own file imports and exports, each with a
// zero after it.
std::string_view symbol_names_of_program() noexcept {
  const link_map* const program = _r_debug.r_map;
  ElfW(Addr) address = 0;
  std::size_t size = 0;
  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access, performance-no-int-to-ptr): ELF's form
  for (const auto* entry = program->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) address = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  if (address < program->l_addr) address += program->l_addr;  // Some loaders do not relocate it.
  return {reinterpret_cast<const char*>(address), size};
  // NOLINTEND(cppcoreguidelines-pro-type-union-access, performance-no-int-to-ptr)
}

// A program that imports select() and no kind of poll() cannot wait for a number past FD_SETSIZE.
bool has_only_select() noexcept {
  const std::string_view names = symbol_names_of_program();
  const auto has_any = [&](std::initializer_list<std::string_view> wanted) {
    return std::ranges::any_of(
        wanted, [&](auto name) { return names.find(name) != std::string_view::npos; });
  };
  return has_any({"\0select\0"sv, "\0pselect\0"sv}) &&
         !has_any({"\0poll\0"sv, "\0ppoll\0"sv, "poll_chk\0"sv, "\0epoll_"sv});
}

}  // namespace

// HAProxy indexes tables by descriptor, and aborts on a number beyond them. It sizes them by its
// `maxconn`, which may be well below its limit on descriptors. It exports its symbols for
// backtraces, so gbp measures `polled_mask`, a table that has had two words an entry since HAProxy
// 2.1.
DescriptorCapacity::DescriptorCapacity() noexcept
    : has_only_select_{has_only_select()},
      is_haproxy_{find_symbol("haproxy_version") != nullptr || program_is_named("haproxy")},
      haproxy_table_{is_haproxy_ ? static_cast<void* const*>(find_symbol("polled_mask"))
                                 : nullptr} {}

std::size_t DescriptorCapacity::get() const noexcept {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  std::size_t capacity = limit.rlim_cur;
  if (has_only_select_) capacity = std::min<std::size_t>(capacity, FD_SETSIZE);
  if (is_haproxy_) {
    const std::size_t bytes = haproxy_table_ == nullptr ? 0 : ::malloc_usable_size(*haproxy_table_);
    capacity = std::min(capacity, bytes / (2 * sizeof(long)));
  }
  return capacity;
}

}  // namespace gbp::provider
