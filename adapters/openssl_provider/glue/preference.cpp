#include "glue/preference.hpp"

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/params.h>
#include <openssl/provider.h>

#include <algorithm>
#include <array>

#include "config/settings.hpp"
#include "glue/default_provider.hpp"

namespace gbp::provider {
namespace {

// A provider can be configured under any name, so gbp is recognised by the name that it reports.
bool is_default_or_gbp(const OSSL_PROVIDER* provider) noexcept {
  if (std::string_view{OSSL_PROVIDER_get0_name(provider)} == "default") return true;
  char* name = nullptr;
  std::array question{OSSL_PARAM_construct_utf8_ptr(OSSL_PROV_PARAM_NAME, &name, 0),
                      OSSL_PARAM_construct_end()};
  return OSSL_PROVIDER_get_params(provider, question.data()) == 1 && name != nullptr &&
         std::string_view{name} == "gbp";
}

bool share_a_name(std::string_view names, std::string_view others) noexcept {
  return any_part(names, ':', [&](std::string_view name) { return has_name(others, name); });
}

// Returns `first`, followed by those clauses of a list of properties that `keep` accepts.
std::string add_clauses(std::string first, std::string_view list, auto keep) {
  any_part(list, ',', [&](std::string_view clause) {
    if (keep(clause)) first.append(first.empty() ? "" : ",").append(clause);
    return false;
  });
  return first;
}

bool can_sign(const OSSL_ALGORITHM& key_type) noexcept {
  return share_a_name("EC:RSA:RSA-PSS:ED25519:ML-DSA-44:ML-DSA-65:ML-DSA-87",
                      key_type.algorithm_names);
}

}  // namespace

void assign_properties(std::span<OSSL_ALGORITHM> own, int operation,
                       OSSL_LIB_CTX* library) noexcept {
  for (OSSL_ALGORITHM& algorithm : own) {
    const bool is_for_a_store = operation == OSSL_OP_KEYMGMT && can_sign(algorithm);
    algorithm.property_definition = is_for_a_store ? basic_properties : preferred_properties;
  }
  auto yield_to = [&](const OSSL_PROVIDER* other) {
    if (is_default_or_gbp(other)) return;
    int no_cache = 0;
    const OSSL_ALGORITHM* const list = OSSL_PROVIDER_query_operation(other, operation, &no_cache);
    for (OSSL_ALGORITHM& algorithm : own) {
      const auto is_the_same = [&](const OSSL_ALGORITHM& theirs) {
        return share_a_name(algorithm.algorithm_names, theirs.algorithm_names);
      };
      if (std::ranges::any_of(each_algorithm(list), is_the_same)) {
        algorithm.property_definition = basic_properties;
      }
    }
    OSSL_PROVIDER_unquery_operation(other, operation, list);
  };
  if (for_each_provider(library, yield_to)) return;
  for (OSSL_ALGORITHM& algorithm : own) algorithm.property_definition = basic_properties;
}

std::string without_gbp(const char* query) {
  return add_clauses({}, query == nullptr ? "" : query, [](std::string_view clause) {
    return lower_case(clause).find("gbp") == std::string::npos;
  });
}

std::string codec_properties(std::string_view theirs) {
  return add_clauses(preferred_properties, theirs, [](std::string_view clause) {
    return !clause.starts_with("provider=") && !clause.starts_with("fips=");
  });
}

}  // namespace gbp::provider
