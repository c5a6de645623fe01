#include "glue/core.hpp"

#include <link.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/params.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "gbp/detail/os/log.hpp"
#include "glue/dispatch_table.hpp"

namespace gbp::provider {
namespace {

constexpr Entry<OSSL_FUNC_CORE_GET_PARAMS, OSSL_FUNC_core_get_params_fn> core_get_params;
constexpr Entry<OSSL_FUNC_CORE_GET_LIBCTX, OSSL_FUNC_core_get_libctx_fn> core_get_libctx;
constexpr Entry<OSSL_FUNC_BIO_READ_EX, OSSL_FUNC_BIO_read_ex_fn> bio_read;
constexpr Entry<OSSL_FUNC_BIO_WRITE_EX, OSSL_FUNC_BIO_write_ex_fn> bio_write;

// Whether one program or shared library holds both addresses. dladdr would be slow, because it
// searches all of libcrypto's symbols.
bool are_in_same_object(const void* first, const void* second) noexcept {
  std::array addresses{first, second};
  const auto holds_both = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
    const auto holds = [&](const void* address) {
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - object->dlpi_addr;
      return std::ranges::any_of(std::span{object->dlpi_phdr, object->dlpi_phnum}, [&](auto& part) {
        return part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz;
      });
    };
    return std::ranges::all_of(*static_cast<decltype(addresses)*>(wanted), holds) ? 1 : 0;
  };
  return ::dl_iterate_phdr(holds_both, &addresses) != 0;
}

}  // namespace

std::size_t Core::read(OSSL_CORE_BIO* stream, std::span<std::uint8_t> into) const noexcept {
  const auto read_some = DispatchTable{upcalls_}[bio_read];
  std::size_t filled = 0;
  for (std::size_t count = 1; count != 0 && filled < into.size(); filled += count) {
    if (read_some(stream, &into[filled], into.size() - filled, &count) != 1) break;
  }
  return filled;
}

bool Core::write(OSSL_CORE_BIO* stream, std::span<const std::uint8_t> bytes) const noexcept {
  std::size_t count = 0;
  return DispatchTable{upcalls_}[bio_write](stream, bytes.data(), bytes.size(), &count) == 1 &&
         count == bytes.size();
}

const char* Core::parameter(const char* name) const noexcept {
  const auto ask = DispatchTable{upcalls_}[core_get_params];
  char* value = nullptr;
  std::array wanted{OSSL_PARAM_construct_utf8_ptr(name, &value, 0), OSSL_PARAM_construct_end()};
  return ask != nullptr && ask(handle_, wanted.data()) == 1 ? value : nullptr;
}

// This relies on a provider's handle being its OSSL_PROVIDER. Only OpenSSL 3.5 has a call for that.
const char* Core::parameter_of(const OSSL_PROVIDER* other, const char* name) const noexcept {
  return Core{reinterpret_cast<const OSSL_CORE_HANDLE*>(other), upcalls_}.parameter(name);
}

void Core::require_same_major_version() const {
  const char* theirs = parameter(OSSL_PROV_PARAM_CORE_VERSION);
  const std::string ours = std::to_string(OPENSSL_VERSION_MAJOR);
  if (theirs == nullptr || std::string_view{theirs}.starts_with(ours + '.')) return;
  throw std::runtime_error{"this gbp.so is for OpenSSL " + ours + ", and the program has " +
                           theirs + "; build gbp against the program's OpenSSL"};
}

// The version string is a constant in libcrypto, so its address says which copy of that is meant.
bool Core::is_foreign() const noexcept {
  const char* theirs = parameter(OSSL_PROV_PARAM_CORE_VERSION);
  return theirs != nullptr && !are_in_same_object(theirs, OpenSSL_version(OPENSSL_VERSION_STRING));
}

std::optional<OSSL_LIB_CTX*> Core::library() const noexcept {
  const auto ask = DispatchTable{upcalls_}[core_get_libctx];
  if (ask == nullptr || is_foreign()) return std::nullopt;
  return reinterpret_cast<OSSL_LIB_CTX*>(ask(handle_));
}

void Core::warn_if_foreign() const noexcept {
  if (!is_foreign()) return;
  const char* theirs = parameter(OSSL_PROV_PARAM_CORE_VERSION);
  const char* ours = OpenSSL_version(OPENSSL_VERSION_STRING);
  detail::log_line("this program has a libcrypto of its own (", theirs, ", and gbp's is ", ours,
                   "), so gbp cannot pause its jobs; link the program with the shared one");
}

}  // namespace gbp::provider
